#include <cstdio>
#include <nlohmann/json.hpp>

int main() {
  using nlohmann::json;
  json orders;
  for (int id = 0; id < 20000; id++)
    orders.push_back({{"id", id}, {"note", "order " + std::to_string(id * 7919)}, {"parts", {id % 7, id / 3.0, nullptr}}});
  const std::string text = orders.dump(1);
  const auto packed = json::to_cbor(json::parse(text));
  std::printf("%zu %zu\n", text.size(), packed.size());
  return json::from_cbor(packed) != orders;
}
