// A JSON array of seeded records.
#include "checksum.h"

static inline const char *records(void) {
  static char text[1 << 18];
  char *end = text;
  for (int i = 0; i < 1000; i++) {
    unsigned id = draw(1 << 20), name = draw(1 << 24), whole = draw(1000), fraction = draw(1000);
    end += sprintf(end,
                   "%c{\"id\": %u, \"name\": \"caf\\u00e9 %x\\n\", \"at\": [%u.%u, -%ue3], "
                   "\"more\": {\"set\": %s, \"next\": null}}\n",
                   i ? ',' : '[', id, name, whole, fraction, whole, id & 1 ? "true" : "false");
  }
  *end = ']';
  return text;
}
