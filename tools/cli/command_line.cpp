#include "cli/command_line.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <climits>

#include "base/error.hpp"
#include "base/strings.hpp"

namespace anysm::cli {
namespace {

class Cli11Arguments : public Arguments {
 public:
  explicit Cli11Arguments(CLI::App& app) : app_(app) {}

  void positional(const char* name, std::string& into, const char* help) override {
    option(name, "", into, help, Need::required);
  }
  void positionals(const char* name, std::vector<std::string>& into, const char* help,
                   Need need) override {
    add(name, "", help, [&into](const CLI::results_t& values) { into = values; })
        ->expected(1, -1)
        ->allow_extra_args()
        ->required(need == Need::required);
  }
  void option(const char* names, const char* value, std::string& into, const char* help,
              Need need) override {
    add(names, value, help, [&into](const CLI::results_t& values) {
      into = values.at(0);
    })->required(need == Need::required);
  }
  void option(const char* names, const char* value, unsigned& into, const char* help) override {
    add(names, value, help, [&into, names](const CLI::results_t& values) {
      const auto number = base::parse_unsigned(values.at(0));
      if (!number || *number > UINT_MAX) {
        throw CLI::ValidationError(names, base::format("'{}' is not a whole number", values[0]));
      }
      into = static_cast<unsigned>(*number);
    });
  }
  void repeated(const char* names, const char* value, std::vector<std::string>& into,
                const char* help) override {
    add(names, value, help, [&into](const CLI::results_t& values) { into = values; })->take_all();
  }
  void flag(const char* names, bool& into, const char* help) override {
    app_.add_flag_callback(
            names, [&into] { into = true; }, help)
        ->disable_flag_override();
  }
  void describe(const char* text) override { notes_ += base::format("{}\n\n", text); }
  void example(const char* command_line) override {
    examples_ += base::format("\n  {}", command_line);
  }

  void finish() {
    // Only for the help: the word is taken out before parsing.
    app_.add_flag_callback(
            "--json", [] {}, "Print one JSON object")
        ->disable_flag_override();
    app_.footer(
        std::string(base::trim(notes_ + (examples_.empty() ? "" : "Examples:") + examples_)));
  }

 private:
  using Store = std::function<void(const CLI::results_t&)>;
  CLI::Option* add(const char* names, const char* value, const char* help, const Store& store) {
    const CLI::callback_t callback = [store](const CLI::results_t& values) {
      store(values);
      return true;
    };
    return app_.add_option(names, callback, help)->type_name(value);
  }

  CLI::App& app_;
  std::string notes_;
  std::string examples_;
};

CLI::App* add_command(CLI::App& tool, const CommandSyntax& command) {
  const std::vector<std::string> words = base::split(command.name, " ");
  CLI::App* parent = words.size() > 1 ? tool.get_subcommand(words.front()) : &tool;
  CLI::App* app = parent->add_subcommand(words.back(), command.summary)->group("Commands");
  Cli11Arguments arguments(*app);
  if (command.declare) command.declare(arguments);
  arguments.finish();
  return app;
}

const CLI::App* deepest_chosen(const CLI::App* app) {
  while (!app->get_subcommands().empty()) app = app->get_subcommands().front();
  return app;
}

base::Error usage_error(const CLI::App* app, const std::string& cause) {
  std::string name = app->get_name();
  while ((app = app->get_parent()) != nullptr) name = base::format("{} {}", app->get_name(), name);
  return {ANYSM_ERROR_INVALID_ARGUMENT, cause, base::format("see '{} --help'", name)};
}

base::Error missing_command(const CLI::App* group) {
  std::vector<std::string> names;
  for (const CLI::App* app : group->get_subcommands({})) names.push_back(app->get_name());
  return usage_error(group, "give one of these commands: " + base::join(names, ", "));
}

}  // namespace

ParsedLine parse_command_line(const std::vector<CommandSyntax>& commands,
                              const std::vector<std::string>& words) {
  CLI::App tool("Ship a CUDA kernel once; run it on any SM.", "anysm");
  tool.require_subcommand(0, 1);
  tool.allow_windows_style_options(false);  // a path may start with a slash there too
  tool.set_version_flag("--version", std::string(), "Print the version");
  tool.get_formatter()->label("SUBCOMMAND", "COMMAND");
  Cli11Arguments common(tool);
  common.describe("Exit status: 0 done, 1 cannot be done, 2 wrong usage.");
  common.finish();
  std::vector<const CLI::App*> apps;
  apps.reserve(commands.size());
  for (const CommandSyntax& command : commands) apps.push_back(add_command(tool, command));
  try {
    tool.parse(std::vector<std::string>(words.rbegin(), words.rend()));
  } catch (const CLI::CallForHelp&) {
    std::string parents;
    const CLI::App* app = deepest_chosen(&tool);
    for (const CLI::App* up = app->get_parent(); up != nullptr; up = up->get_parent()) {
      parents = parents.empty() ? up->get_name() : base::format("{} {}", up->get_name(), parents);
    }
    return {ParsedLine::help, 0, app->help(parents)};
  } catch (const CLI::CallForVersion&) {
    return {ParsedLine::version};
  } catch (const CLI::ParseError& error) {
    throw usage_error(deepest_chosen(&tool), error.what());
  }
  const CLI::App* chosen = deepest_chosen(&tool);
  const auto index =
      static_cast<size_t>(std::find(apps.begin(), apps.end(), chosen) - apps.begin());
  if (index == apps.size() || !commands[index].declare) throw missing_command(chosen);
  return {ParsedLine::run, index};
}

}  // namespace anysm::cli
