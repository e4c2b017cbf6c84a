#include "cache/local_store.hpp"

#include "base/error.hpp"
#include "base/os/store_files.hpp"
#include "base/strings.hpp"
#include "cache/eviction.hpp"
#include "cache/sealed.hpp"

namespace anysm::cache {
namespace {

constexpr Format kLastKeyFormat{"anysm-k\n", 1};

std::string subject_hex(const Subject& subject) {
  return Key().add("name", subject.name).add("target", subject.target).digest().hex();
}

}  // namespace

LocalStore::LocalStore(Folder folder, const Options& options)
    : folder_(std::move(folder)),
      max_size_(options.max_size),
      lock_patience_(options.lock_patience) {}

bool LocalStore::usable() {
  if (trust_ != Trust::unknown) return trust_ == Trust::yes;
  try {
    folder_.check_trust();
  } catch (const base::Error&) {
    trust_ = Trust::no;
    throw;
  }
  trust_ = Trust::yes;
  return true;
}

void LocalStore::put(const Entry& entry, std::string_view bytes) {
  if (max_size_ != 0 && space_for(bytes.size()) > max_size_) {
    throw base::Error(ANYSM_ERROR_LIMIT,
                      base::format("'{}' needs {}, and the whole cache may hold {}", entry.name,
                                   format_size(space_for(bytes.size())), format_size(max_size_)),
                      "raise ANYSM_CACHE_MAX_SIZE");
  }
  if (!swept_.exchange(true)) sweep(folder_.path(), Sweep::old_drafts);
  folder_.write(Kind::entry, entry.key.digest().hex(), bytes);
  uint64_t space = space_for(bytes.size());
  try {
    base::BinaryWriter writer;
    entry.key.write(writer);
    const std::string note = seal(kLastKeyFormat, writer.take());
    const std::string hex = subject_hex({entry.name, entry.target});
    // Renaming over a file makes ext4 flush the new one, which takes milliseconds.
    const bool replaced = !base::remove_file(path_in(folder_.path(), Kind::last_key, hex));
    space += replaced ? 0 : note.size();
    folder_.write(Kind::last_key, hex, note);
  } catch (const base::Error&) {
    space = bytes.size();  // the entry is in; only the explanation of a later miss is lost
  }
  account_for(folder_.path(), space, max_size_);
}

void LocalStore::drop(const std::string& hex) const {
  base::remove_file(path_in(folder_.path(), Kind::entry, hex));
}

std::optional<Key> LocalStore::last_key(const Subject& subject) const {
  try {
    const std::optional<std::string> bytes = folder_.read(Kind::last_key, subject_hex(subject));
    if (!bytes) return std::nullopt;
    base::BinaryReader reader(unseal(kLastKeyFormat, *bytes));
    return Key::read(reader);
  } catch (const base::Error&) {
    return std::nullopt;  // the next put replaces it
  }
}

std::unique_ptr<base::FileLock> LocalStore::lock(const std::string& hex,
                                                 const std::function<bool()>& give_up) const {
  folder_.prepare();
  return base::FileLock::acquire(path_in(folder_.path(), Kind::lock, hex), lock_patience_, give_up);
}

}  // namespace anysm::cache
