// sptune-tuner: the only program that links LibTorch.
#include "search/tuner.h"

int main(int argc, char** argv) {
  return sptune::child_main({argv, argv + argc}, sptune::serve_tuning);
}
