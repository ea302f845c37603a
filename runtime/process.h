// Child processes that exchange messages with their parent, and die with it.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <utility>

namespace sptune {

/// Owns a file descriptor.
class Descriptor {
 public:
  /// Takes the result of a system call; if that failed, throws `Error` about `purpose`.
  Descriptor(int number, std::string_view purpose);
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  ~Descriptor();

  int number() const { return number_; }

 private:
  int number_;
};

/// One end of a connection that carries whole messages.
class Channel {
 public:
  explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}

  /// Does nothing if the other end has gone; `receive` reports that.
  void send(const std::string& message) const;
  /// Waits for a message. Nothing means that the other end has gone.
  std::optional<std::string> receive() const;
  /// Whether `receive` would return at once, after waiting this long at most.
  bool ready(int milliseconds) const;

 private:
  Descriptor socket_;
};

/// Ctrl-C does not reach the child: its parent decides what that means. It is killed when this
/// object is destroyed, or the thread that made it ends.
class ChildProcess {
 public:
  ChildProcess(const std::filesystem::path& program, const Descriptor& shared_file);
  ChildProcess(const ChildProcess&) = delete;
  ~ChildProcess();

  const Channel& channel() const { return *channel_; }
  pid_t id() const { return id_; }
  /// Kills the child if it still runs, and says how it ended: "was killed by signal 11 (...)".
  std::string end();

 private:
  std::optional<Channel> channel_;
  pid_t id_ = 0;
};

/// What a `ChildProcess` gets from its parent.
struct Parent {
  Channel channel;
  Descriptor shared_file;
};

/// The whole of a child's `main`. Fails with a message if the program was started by hand.
int child_main(std::span<char*> arguments, void (*serve)(const Parent&));

/// A steady clock that all processes share.
double clock_seconds();

/// The folder of the running executable.
std::filesystem::path executable_folder();

}  // namespace sptune
