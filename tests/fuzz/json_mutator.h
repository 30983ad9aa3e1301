#pragma once

#include <nlohmann/json.hpp>

#include <map>

#include "tests/fuzz/dice.h"

namespace ql::fuzz {

/// Changes one value of a JSON document, or adds or removes one.
class JsonMutator {
 public:
  /// The values of `example` can then be grafted wherever their key occurs.
  void learn(const nlohmann::json& example, const std::string& key = {});
  void mutate(nlohmann::json& root, Dice& dice) const;

 private:
  void change(nlohmann::json& value, const std::string& key, Dice& dice) const;

  std::map<std::string, std::vector<nlohmann::json>> donors_;
};

}  // namespace ql::fuzz
