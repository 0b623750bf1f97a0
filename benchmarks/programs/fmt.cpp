// Format integers and floats.
#define FMT_HEADER_ONLY
#include "checksum.h"
#include <fmt/format.h>

int main() {
  for (int i = 0; i < 20000; i++) {
    int whole = draw(1 << 24) - (1 << 23);
    std::string text = fmt::to_string(whole) + fmt::to_string(whole * 1000003ULL);
    text += fmt::to_string(whole / (1.0 + draw(5000)));
    absorb(text.data(), text.size());
  }
  return report();
}
