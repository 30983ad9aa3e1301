#pragma once

#include <nlohmann/json.hpp>

#include "core/request/results.h"
#include "tests/support/support.h"

/// tools/fixtures/make_language_fixtures.py wrote these files, and what other programs make of them.
namespace ql::test {

constexpr std::int64_t kFixtureContext = 32;

inline Path languageFile(const std::string& name) { return sourcePath("tests/fixtures/language/" + name); }

inline const nlohmann::json& expectedOfLanguage() {
  static const nlohmann::json expected =
      nlohmann::json::parse(readFile(languageFile("expected.json")).text());
  return expected;
}

inline InputOptions fixtureText() {
  return {.path = languageFile("text.txt"), .text = TextOptions{languageFile("bytes.json"), kFixtureContext}};
}

inline Results resultsFor(const Request& request) {
  Progress progress;
  const Opened opened = openRequest(request, progress);
  opened.requireWhole();
  return evaluate(opened, progress);
}

inline Request onText(const std::string& reference, const std::string& quantized) {
  return {.models = {languageFile(reference), languageFile(quantized)}, .inputs = fixtureText()};
}

}  // namespace ql::test
