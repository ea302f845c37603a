// A reader or writer for each format of sparse tensor. graph_source.h chooses between them.
#pragma once

#include <cstdio>
#include <string_view>

#include "core/io/graph_source.h"
#include "core/io/text_table.h"

namespace sptune {

/// Entries keep the file's order, and mirrored ones follow. An array's zeros are left out.
LoadedGraph read_matrix_market(LineReader& lines);
/// What `scipy.sparse.save_npz` writes: CSR, CSC, COO or BSR. Entries keep the order of `data`.
LoadedGraph read_npz(InputFile& file, bool keep_blocks);
/// FROSTT: coordinates from 1, then a value.
LoadedGraph read_tns(LineReader& lines);
/// `head relation tail` as [relation, tail, head]. Names are numbered as they first appear.
LoadedGraph read_triples(LineReader& lines);
/// `KIND[,key=value...]`. No entry comes twice, and none has a value.
LoadedGraph generate_graph(std::string_view recipe);

/// These take a matrix whose values, if it has any, are contiguous and in the order of storage.
void write_matrix_market(std::FILE* file, const SparseTensor& matrix);
void write_npz(std::FILE* file, const SparseTensor& matrix);

}  // namespace sptune
