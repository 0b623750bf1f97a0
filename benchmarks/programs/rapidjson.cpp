// Parse JSON as a stream of events, and print it again.
#include "records.h"
#include <rapidjson/prettywriter.h>
#include <rapidjson/reader.h>

int main() {
  const char *text = records();
  for (int round = 0; round < 4; round++) {
    rapidjson::StringStream input(text);
    rapidjson::StringBuffer printed;
    rapidjson::PrettyWriter<rapidjson::StringBuffer> writer(printed);
    if (!rapidjson::Reader().Parse<rapidjson::kParseFullPrecisionFlag>(input, writer)) return 1;
    absorb(printed.GetString(), printed.GetSize());
  }
  return report();
}
