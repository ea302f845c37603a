// sptune-worker: runs the tuner's trials.
#include "measure/worker.h"

int main(int argc, char** argv) {
  return sptune::child_main({argv, argv + argc}, sptune::serve_trials);
}
