// Split JSON into tokens.
#define JSMN_PARENT_LINKS
#include "records.h"
#include <jsmn.h>
#include <string.h>

int main(void) {
  static jsmntok_t tokens[1 << 15];
  const char *text = records();
  for (int round = 0; round < 8; round++) {
    jsmn_parser parser;
    jsmn_init(&parser);
    int count = jsmn_parse(&parser, text, strlen(text), tokens, 1 << 15);
    if (count < 0) return 1;
    absorb(tokens + round * count / 8, count / 8 * sizeof *tokens);
  }
  return report();
}
