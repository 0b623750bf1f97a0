// Parse and triangulate a Wavefront mesh.
#define TINYOBJLOADER_IMPLEMENTATION
#include "checksum.h"
#include <tiny_obj_loader.h>

int main() {
  std::string text;
  for (int vertex = 0; vertex < 4000; vertex++) {
    text += "v";
    for (int axis = 0; axis < 3; axis++) text += " " + std::to_string(draw(9999)) + ".25e-2";
    if (vertex > 4) text += vertex % 2 ? "\nf -1 -2 -3 -4" : "\nf -1 -2 -3 -4 -5";
    text += "\n";
  }
  tinyobj::ObjReader reader;
  if (!reader.ParseFromString(text, "")) return 1;
  for (float coordinate : reader.GetAttrib().vertices) absorb(&coordinate, sizeof coordinate);
  for (auto index : reader.GetShapes().at(0).mesh.indices) absorb(&index, sizeof index);
  return report();
}
