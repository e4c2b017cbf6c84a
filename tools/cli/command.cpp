#include "cli/command.hpp"

#include <algorithm>
#include <cstdio>
#include <map>
#include <utility>

#include "base/error.hpp"
#include "base/printable.hpp"
#include "base/strings.hpp"
#include "cli/command_line.hpp"

namespace anysm::cli {
namespace {

const Registration* last_registration = nullptr;

// Taken out before parsing, so that it counts anywhere, and for a usage error too.
bool take_json_flag(std::vector<std::string>& words) {
  const auto end = std::find(words.begin(), words.end(), "--");
  const auto kept = std::remove(words.begin(), end, "--json");
  const bool found = kept != end;
  words.erase(kept, end);
  return found;
}

// What follows `run` and its flags is the program's, whatever it looks like.
std::vector<std::string> take_program(std::vector<std::string>& words) {
  const auto is_ours = [](const std::string& word) {
    return word.starts_with('-') && word != "--";
  };
  const auto command = std::find_if_not(words.begin(), words.end(), is_ours);
  if (command == words.end() || *command != "run") return {};
  auto end = command + 1;
  while (end != words.end() && (is_ours(*end) || end[-1] == "--present")) ++end;
  std::vector<std::string> program(end != words.end() && *end == "--" ? end + 1 : end, words.end());
  words.erase(end, words.end());
  return program;
}

void run_command(const std::vector<std::string>& words, Output& output) {
  std::map<std::string, const Registration*> by_name;
  for (const Registration* item = last_registration; item != nullptr; item = item->next) {
    by_name[item->name] = item;
  }
  std::vector<std::unique_ptr<Command>> commands;
  std::vector<CommandSyntax> syntax;
  for (const auto& [name, item] : by_name) {
    commands.push_back(item->make != nullptr ? item->make() : nullptr);
    syntax.push_back({name, item->summary});
    if (Command* command = commands.back().get()) {
      syntax.back().declare = [command](Arguments& arguments) { command->declare(arguments); };
    }
  }
  const ParsedLine parsed = parse_command_line(syntax, words);
  if (parsed.action == ParsedLine::help) {
    output.json["help"] = parsed.help_text;
    output.line(base::trim(parsed.help_text));
  } else if (parsed.action == ParsedLine::version) {
    output.json["version"] = ANYSM_TOOL_VERSION;
    output.line("anysm " ANYSM_TOOL_VERSION);
  } else {
    commands[parsed.command]->run(output);
  }
}

std::optional<base::Error> failure_of(const std::vector<std::string>& words, Output& output) {
  try {
    run_command(words, output);
    return std::nullopt;
  } catch (const base::Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return base::Error(ANYSM_ERROR_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return base::Error(ANYSM_ERROR_INTERNAL, base::format("internal error: {}", error.what()),
                       "report this as a bug in anysm");
  }
}

void print(std::FILE* stream, std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stream);
}

void print_line(std::FILE* stream, std::string_view text) {
  print(stream, base::printable(base::format("{}{}", text, text.ends_with('\n') ? "" : "\n")));
  std::fflush(stream);
}

// JSON lets the control characters from U+007F on stand as they are, and terminals obey some.
std::string json_text(const Json& value) {
  std::string text = value.dump(2, ' ', false, Json::error_handler_t::replace);
  const bool is_plain = base::printable(text) == text;
  return is_plain ? text : value.dump(2, ' ', true, Json::error_handler_t::replace);
}

std::string members_text(const Json& object) {
  const std::string text = json_text(object);
  return text.substr(2, text.size() - 4);
}

void print_json(Output& output, const std::optional<base::Error>& failure) {
  Json object = {{"ok", !failure}};
  if (failure) {
    object["error"] = {{"code", base::status_name(failure->code())}, {"message", failure->what()}};
  }
  for (const auto& item : output.json.items()) object.emplace(item.key(), std::move(item.value()));
  print(stdout, "{\n" + members_text(object));
  if (output.results) {
    print(stdout, ",\n  \"results\": [");
    const char* between_results = "\n    {";
    output.results([&](std::initializer_list<std::string_view> parts) {
      print(stdout, std::exchange(between_results, ",\n    {"));
      const char* between_parts = "\n";
      for (const std::string_view part : parts) {
        print(stdout, std::exchange(between_parts, ",\n"));
        print(stdout, part);
      }
      print(stdout, "\n    }");
    });
    print(stdout, "\n  ]");
  }
  print_line(stdout, "\n}");
}

}  // namespace

Registration::Registration(const char* command_name, const char* command_summary,
                           Make maker) noexcept
    : name(command_name), summary(command_summary), make(maker), next(last_registration) {
  last_registration = this;
}

std::string json_members(const Json& object) { return base::indent(members_text(object), "    "); }

void Output::line(std::string_view text) const {
  if (!wants_json_) print_line(stdout, text);
}

int run_tool(std::vector<std::string> words) {
  std::vector<std::string> program = take_program(words);
  Output output(take_json_flag(words));
  output.program = std::move(program);
  const std::optional<base::Error> failure = failure_of(words, output);
  if (output.wants_json()) {
    print_json(output, failure);
  } else if (failure) {
    print_line(stderr, base::format("anysm: error: {}", failure->what()));
  }
  if (failure && output.failure_status != 0) return output.failure_status;
  if (failure) return failure->code() == ANYSM_ERROR_INVALID_ARGUMENT ? 2 : 1;
  if (std::ferror(stdout) == 0) return 0;
  print_line(stderr, "anysm: error: cannot write to standard output");
  return 1;
}

}  // namespace anysm::cli
