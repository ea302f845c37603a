/* What every export shares: its table of arguments, and the reading of its packed graph. */
#ifndef SPTUNE_EXPORT_FILES_H
#define SPTUNE_EXPORT_FILES_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum sptune_place { SPTUNE_SCALAR, SPTUNE_OPERAND, SPTUNE_GRAPH, SPTUNE_WORKSPACE };

typedef struct {
  enum sptune_place place;
  int64_t value;         /* The scalar, the operand's number, or an offset in bytes. */
  int64_t thread_stride; /* Of a workspace that each thread has for itself. */
} sptune_argument;

typedef struct {
  int64_t bytes;
  int is_output;
} sptune_operand;

typedef struct {
  int64_t graph_bytes; /* A multiple of 64. */
  uint64_t graph_checksum;
  int64_t workspace_bytes;
  int operand_count, argument_count;
  const sptune_operand* operands;
  const sptune_argument* arguments;
} sptune_tables;

static inline uint64_t sptune_checksum(const char* bytes, int64_t count) {
  uint64_t sum = 0;
  for (int64_t at = 0; at < count; at += 8) {
    uint64_t word;
    memcpy(&word, bytes + at, 8);
    sum = ((sum << 5 | sum >> 59) ^ word) * 0x9e3779b97f4a7c15U + 1;
  }
  return sum;
}

/* Kernels trust the graph's indices, so it must be the very file that was exported. */
static inline const char* sptune_read_graph(const sptune_tables* tables, const char* path,
                                            char** graph) {
  const size_t bytes = tables->graph_bytes;
  const char* failure = NULL;
  FILE* file = fopen(path, "rb");
  if (file == NULL) return "cannot open the packed graph";
  char* read = (char*)aligned_alloc(64, bytes);
  if (read == NULL) {
    failure = "there is no memory for the packed graph";
  } else if (fread(read, 1, bytes, file) != bytes || fgetc(file) != EOF ||
             sptune_checksum(read, tables->graph_bytes) != tables->graph_checksum) {
    failure = "the packed graph is damaged, or is that of another export";
    free(read);
  } else {
    *graph = read;
  }
  fclose(file);
  return failure;
}

static inline const char* sptune_check_operands(const sptune_tables* tables,
                                                const void* const* operands) {
  for (int a = 0; a < tables->operand_count; ++a) {
    const uintptr_t first = (uintptr_t)operands[a], last = first + tables->operands[a].bytes;
    if (first == last) continue;
    if (first == 0) return "an operand is null";
    for (int b = 0; b < tables->operand_count; ++b) {
      const uintptr_t other = (uintptr_t)operands[b];
      if (a != b && tables->operands[b].is_output && tables->operands[b].bytes > 0 &&
          other < last && first < other + tables->operands[b].bytes) {
        return "an output overlaps another operand";
      }
    }
  }
  return NULL;
}

/* Each argument takes 8 bytes, whether it is an address or a number. */
static inline void sptune_fill_arguments(const sptune_tables* tables, const void* const* operands,
                                         uintptr_t graph, uintptr_t workspace, int thread,
                                         uint64_t* filled) {
  for (int k = 0; k < tables->argument_count; ++k) {
    const sptune_argument* argument = &tables->arguments[k];
    filled[k] = argument->value;
    if (argument->place == SPTUNE_OPERAND) filled[k] = (uintptr_t)operands[argument->value];
    if (argument->place == SPTUNE_GRAPH) filled[k] += graph;
    if (argument->place == SPTUNE_WORKSPACE)
      filled[k] += workspace + thread * argument->thread_stride;
  }
}

#endif
