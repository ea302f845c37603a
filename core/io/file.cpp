#include "core/io/file.h"

#include <archive.h>
#include <archive_entry.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>

namespace sptune {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_to_read(archive* stream) {
  const char* cause = archive_error_string(stream);
  throw Error("it is damaged or cut short ({})", cause != nullptr ? cause : "cannot decompress");
}

[[noreturn]] void fail_to_write() { throw Error("cannot write it: {}", std::strerror(errno)); }

void write_and_close(const std::string& path, const char* mode,
                     const std::function<void(std::FILE*)>& write) {
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), mode), std::fclose);
  if (!file) fail_to_write();
  write(file.get());
  if (std::fclose(file.release()) != 0) fail_to_write();
}

}  // namespace

InputFile::InputFile(const std::string& path) : archive_(archive_read_new(), archive_read_free) {
  if (access(path.c_str(), R_OK) != 0) throw Error("cannot read it: {}", std::strerror(errno));
  if (fs::is_directory(path)) throw Error("it is a folder, not a file");
  for (const auto support : {archive_read_support_filter_gzip, archive_read_support_filter_bzip2,
                             archive_read_support_filter_xz, archive_read_support_filter_zstd,
                             archive_read_support_format_zip, archive_read_support_format_tar,
                             archive_read_support_format_empty, archive_read_support_format_raw}) {
    support(archive_.get());
  }
  if (archive_read_open_filename(archive_.get(), path.c_str(), 1 << 18) != ARCHIVE_OK) {
    fail_to_read(archive_.get());
  }
  next_member();
}

bool InputFile::next_member() {
  peeked_.clear();
  archive_entry* entry = nullptr;
  do {
    const int status = archive_read_next_header(archive_.get(), &entry);
    ended_ = status == ARCHIVE_EOF;
    if (ended_) return false;
    if (status < ARCHIVE_WARN) fail_to_read(archive_.get());
  } while (archive_entry_filetype(entry) != AE_IFREG);
  if (archive_format(archive_.get()) != ARCHIVE_FORMAT_RAW) {
    const char* name = archive_entry_pathname(entry);
    member_ = name != nullptr ? name : "?";
  }
  return true;
}

std::string_view InputFile::peek(int64_t bytes) {
  std::string ahead(bytes, '\0');
  ahead.resize(read(ahead.data(), bytes));
  peeked_.insert(0, ahead);
  return std::string_view(peeked_).substr(0, bytes);
}

int64_t InputFile::read(void* buffer, int64_t bytes) {
  const auto early = static_cast<int64_t>(peeked_.copy(static_cast<char*>(buffer), bytes));
  peeked_.erase(0, early);
  return early + read_stream(static_cast<char*>(buffer) + early, bytes - early);
}

int64_t InputFile::read_stream(char* buffer, int64_t bytes) {
  int64_t done = 0;
  while (done < bytes && !ended_) {
    const int64_t got = archive_read_data(archive_.get(), buffer + done, bytes - done);
    if (got < 0) fail_to_read(archive_.get());
    ended_ = got == 0;
    done += got;
  }
  return done;
}

std::string read_short_text(const std::string& path) {
  constexpr int64_t kMaxBytes = 1 << 20;
  return naming_the_file(path, [&] {
    std::string text(InputFile(path).peek(kMaxBytes + 1));
    if (std::ssize(text) > kMaxBytes) throw Error("it is longer than {} bytes", kMaxBytes);
    return text;
  });
}

void write_whole(const std::string& path, const std::function<void(std::FILE*)>& write) {
  naming_the_file(path, [&] {
    // A device or a pipe is to be written to, not replaced.
    if (fs::exists(path) && !fs::is_regular_file(path)) {
      write_and_close(path, "w", write);
      return;
    }
    const std::string target = fs::weakly_canonical(path);
    const std::string partial = fmt::format("{}.{}.partial", target, gettid());
    try {
      write_and_close(partial, "wx", write);
      fs::rename(partial, target);
    } catch (...) {
      unlink(partial.c_str());
      throw;
    }
  });
}

void write_bytes(std::FILE* file, std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), file) != bytes.size()) fail_to_write();
}

}  // namespace sptune
