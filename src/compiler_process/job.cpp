#include "compiler_process/job.hpp"

#include "base/binary.hpp"

namespace anysm::compiler_process {
namespace {

void write_int(base::BinaryWriter& out, int value) { out.number(static_cast<unsigned>(value)); }

int read_int(base::BinaryReader& in) { return static_cast<int>(in.number()); }

}  // namespace

std::string encode(const Job& job) {
  base::BinaryWriter out;
  write_int(out, static_cast<int>(job.task));
  out.bytes(job.library);
  out.bytes(job.builtins);
  write_int(out, job.major);
  out.strings(job.options);
  out.list(job.files, [&](const File& file) {
    out.bytes(file.name);
    out.bytes(file.bytes);
    write_int(out, file.link_kind);
  });
  out.strings(job.name_expressions);
  out.bytes(job.working_folder);
  out.bytes(job.headers_folder);
  out.bytes(job.stored.path);
  out.strings(job.stored.watched);
  out.bytes(job.stored.start);
  out.bytes(job.stored.draft);
  out.bytes(job.stored.lock);
  out.number(job.stored.most_bytes);
  out.number(job.fixed_addresses ? 1 : 0);
  return out.take();
}

Job decode_job(std::string_view bytes) {
  base::BinaryReader in(bytes);
  const auto read_file = [&] { return File{in.string(), in.string(), read_int(in)}; };
  return {static_cast<Task>(read_int(in)),
          in.string(),
          in.string(),
          read_int(in),
          in.strings(),
          in.list(read_file),
          in.strings(),
          in.string(),
          in.string(),
          {in.string(), in.strings(), in.string(), in.string(), in.string(), in.number()},
          in.number() != 0};
}

std::string encode(const Reply& reply) {
  base::BinaryWriter out;
  write_int(out, static_cast<int>(reply.stopped_at));
  write_int(out, reply.status);
  out.number(reply.file);
  out.bytes(reply.log);
  out.bytes(reply.code);
  out.bytes(reply.ptx);
  out.strings(reply.lowered_names);
  out.list(reply.sms, [&](int sm) { write_int(out, sm); });
  out.number(reply.addresses);
  return out.take();
}

Reply decode_reply(std::string_view bytes) {
  base::BinaryReader in(bytes);
  return {static_cast<Reply::Step>(read_int(in)),
          read_int(in),
          in.number(),
          in.string(),
          in.string(),
          in.string(),
          in.strings(),
          in.list([&] { return read_int(in); }),
          in.number()};
}

}  // namespace anysm::compiler_process
