// Throws through loops, switches and destructors, and prints the order in which things happen.
#include <cstdio>

struct Guard {
  int id;
  ~Guard() { std::printf("~%d ", id); }
};

struct Pair {
  long first, second, third;
};

__attribute__((noinline)) static int check(int n) {
  if (n % 7 == 3) throw n;
  if (n % 11 == 5) throw "text";
  return n * 3;
}

__attribute__((noinline)) static Pair fill(int n) {
  Pair made{n, 0, 0};
  made.second = check(n);
  made.third = check(n + 1);
  return made;
}

static int choose(int n, Pair &kept) {
  Guard outer{n};
  bool is_odd = n & 1;
  int total = 0;
  switch (n % 4) {
  case 0: total = check(n + 2); break;
  case 1: total = check(n + 4); break;
  case 2: kept = fill(n); break;  // `kept` must stay as it was if `fill` throws half way.
  }
  kept.first = -1;  // This store is not dead, since the next call may throw.
  if (is_odd) {
    Guard inner{-n};
    total += check(total);
  }
  kept.first = total;
  return is_odd ? total : -total;
}

int main() {
  Pair kept{};
  for (int n = 0; n < 60; n++) {
    try {
      std::printf("%d ", choose(n, kept));
    } catch (int thrown) {
      std::printf("int %d ", thrown);
    } catch (...) {
      std::printf("other ");
    }
    std::printf("%ld %ld %ld\n", kept.first, kept.second, kept.third);
  }
}
