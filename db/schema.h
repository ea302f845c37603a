// The log's tables, and how a file comes to have them. Private to this folder.
#pragma once

namespace SQLite {
class Database;
}

namespace sptune {

/// 0 for an empty file. Throws `Error` if the file is another program's, or a newer release's.
int schema_version(SQLite::Database& database);

/// Brings the file to `kSchemaVersion`. Several processes may do so at once.
void migrate(SQLite::Database& database);

}  // namespace sptune
