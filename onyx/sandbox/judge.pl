# judge.pl SECONDS ALLOWANCE FORKS SOURCE COMMAND...
# Runs the command for each case in /onyx/cases, and stops after one that leaves something behind.
# judge.py is the host's side of this, and has the formats.
#
# No case can trace this process or open its descriptors. It alone holds the cases to come and the
# stream to the host, so a case can read no other's input, and all that it writes arrives as output.
use strict;
use Config;

my ($seconds, $allowance, $forks, $source, @command) = @ARGV;
my $stop_signal = $forks ? 'XCPU' : $ENV{ONYX_STOP_SIGNAL};

# Perl has no functions for these without modules that a small image lacks.
my %NUMBERS = (
  x86_64  => [228, 254, 294, 157, 14,  112, 289, 61],
  aarch64 => [113, 27,  26,  167, 135, 157, 74,  260],
);
my ($CLOCK_GETTIME, $INOTIFY_ADD_WATCH, $INOTIFY_INIT, $PRCTL, $SIGPROCMASK, $SETSID, $SIGNALFD, $WAIT4) =
  @{ $NUMBERS{ $Config{archname} =~ s/-.*//r } or exit 1 };
my ($SET_DUMPABLE, $SET_CHILD_SUBREAPER, $F_SETFD, $F_SETFL, $NONBLOCK, $CLOEXEC) = (4, 36, 2, 4, 0x800, 0x80000);
my ($IN_ANY_CHANGE, $IN_MOVED_FROM, $IN_MOVED_TO, $IN_CREATE, $IN_DELETE) = (0x3ce, 0x40, 0x80, 0x100, 0x200);
my $PART = 65536;

my (%spared, $server, $to_server); # The processes that are no case's.
my ($watcher, %watched, %removable, $is_unwatched);
my ($unsent, @readers, @writers) = '';
my ($program, $status, $cpu, $peak, $written, $began); # Of the case that is running.

sub now {
  syscall $CLOCK_GETTIME, 1, my $time = "\0" x 16;
  my ($whole, $nanoseconds) = unpack 'q2', $time;
  $whole + $nanoseconds / 1e9;
}

sub read_file {
  open my $file, '<:unix', $_[0] or return '';
  my $text = '';
  1 while sysread $file, $text, 4096, length $text;
  $text;
}

sub write_all {
  my ($file, $text) = @_;
  substr $text, 0, syswrite($file, $text) // die("Cannot write: $!\n"), '' while length $text;
}

sub create { open my $file, '>:unix', $_[0] or die "Cannot write $_[0]: $!\n"; $file }
sub names_in { opendir my $folder, $_[0] or return; grep !/\A\.\.?\z/, readdir $folder }
sub handle_for { open my $handle, '<&=', $_[0] or return; $handle }

# The stream to the host

sub say_to_host { $unsent .= pack 'a N/a', @_ }

# The time in which the host does not read is not the case's.
sub flush {
  my $before = now();
  write_all(\*STDOUT, $unsent);
  $unsent = '';
  $began += now() - $before;
}

# Passes on a part of each stream, and says whether there was any.
sub relay {
  my $before = $written;
  for my $stream (0, 1) {
    $written += sysread($readers[$stream], my $part, $PART) || next;
    say_to_host($stream + 1, $part);
  }
  flush() if length $unsent >= $PART;
  $written > $before;
}

# Processes

syscall $PRCTL, $SET_DUMPABLE, 0, 0, 0, 0 and die "Cannot shield the judge: $!\n";
syscall $PRCTL, $SET_CHILD_SUBREAPER, 1, 0, 0, 0;
syscall $SIGPROCMASK, 0, my $child_signal = pack('Q', 1 << 16), 0, 8;
my $endings = handle_for(syscall $SIGNALFD, -1, $child_signal, 8, $NONBLOCK | $CLOEXEC) or die;

sub spawn {
  my $child = fork // die "Cannot start a process: $!\n";
  return $child if $child;
  syscall $SETSID;
  syscall $SIGPROCMASK, 1, $child_signal, 0, 8;
  open STDIN, '<', '/onyx/stdin' and open STDOUT, '>&', $writers[0] and open STDERR, '>&', $writers[1];
  exec { $_[0] } @_;
  print STDERR "$_[0]: $!\n";
  exit 127;
}

sub processes { grep /^\d/, names_in('/proc') }
sub others { grep !$spared{$_}, processes() }
sub are_in_state { my $states = shift; grep read_file("/proc/$_/stat") =~ /.*\) (\w)/s && index($states, $1) >= 0, @_ }
sub living { are_in_state('RSDTt', @_) }

sub count {
  my ($microseconds, $kibibytes) = @_;
  $cpu += $microseconds;
  $peak = $kibibytes if $kibibytes > $peak;
}

sub reap {
  1 while sysread $endings, my $ignored, 128;
  my ($ending, $usage) = ("\0" x 4, "\0" x 144);
  while ((my $child = syscall $WAIT4, -1, $ending, 1, $usage) > 0) {
    my ($user, $user_micro, $system, $system_micro, $resident) = unpack 'q5', $usage;
    my $word = unpack 'i', $ending;
    $status //= $word & 127 ? 128 + ($word & 127) : $word >> 8 if $child == ($server // $program);
    if ($child == $server) { undef $to_server }
    else { count(1e6 * ($user + $system) + $user_micro + $system_micro, $resident) }
  }
}

# Waits at most this long for something to happen, and takes it in.
sub attend {
  my $ready = '';
  vec($ready, fileno $_, 1) = 1 for @readers, $endings, $to_server // ();
  select $ready, undef, undef, $_[0];
  relay();
  if ($to_server && vec $ready, fileno $to_server, 1) {
    if (sysread $to_server, my $reply, 100) {
      ($status, my @usage) = split ' ', $reply;
      count(@usage);
    } else { undef $to_server }
  }
  reap() if vec $ready, fileno $endings, 1;
}

sub wait_while {
  my ($longest, $is_going) = @_;
  my $until = now() + $longest;
  attend(0.005) while $is_going->() && now() < $until && $written <= $allowance;
}

sub end_others {
  while (my @others = others()) {
    kill STOP => -1; # Or else they could multiply between the listing and their end.
    kill KILL => others();
    kill CONT => keys %spared;
    attend(0.001);
    last if defined $status && !living(others());
  }
  attend(0.005) until defined $status;
  reap();
  1 while relay();
}

sub memory_kills {
  my $events = read_file('/sys/fs/cgroup/memory.events') || read_file('/sys/fs/cgroup/memory/memory.oom_control');
  $events =~ /^oom_kill (\d+)/m ? $1 : 0;
}

# What a case may leave behind

sub watch {
  my $folder = shift;
  my $number = $watcher ? syscall $INOTIFY_ADD_WATCH, fileno $watcher, $folder, $IN_ANY_CHANGE : -1;
  $is_unwatched = 1 if $number < 0;
  $watched{$number} = $folder;
  lstat "$folder/$_" and -d _ and watch("$folder/$_") for names_in($folder);
}

sub events {
  my $events = '';
  1 while $watcher && sysread $watcher, $events, $PART, length $events;
  unpack '(i I x4 I/Z)*', $events;
}

# Whether the files are as they were. A runtime may remove the source, or give it another suffix.
sub files_are_clean {
  my @events = events() or return !$is_unwatched;
  my ($stem, %renamed) = "./$source" =~ s/[^.]*$//r;
  while (my ($number, $mask, $name) = splice @events, 0, 3) {
    my $path = "$watched{$number}/$name";
    if (exists $removable{$path}) { return 0 if lstat $path or $mask & ($IN_CREATE | $IN_MOVED_TO) }
    elsif ($mask == $IN_MOVED_TO && $path =~ /\A\Q$stem\E\w+\z/ && !$watched{$path}) { $renamed{$path} = 1 }
    else { return 0 unless $renamed{$path} && $mask == $IN_DELETE }
  }
  unlink keys %renamed;
  for my $path (grep !lstat, keys %removable) {
    write_all(create($path), $removable{$path}{text});
    chmod $removable{$path}{mode}, $path;
  }
  !$is_unwatched;
}

sub is_clean {
  my %present = map { $_ => 1 } processes();
  return 0 if grep(!$present{$_}, keys %spared) || grep read_file("/proc/sysvipc/$_") =~ /\n./, qw(shm msg sem);
  files_are_clean();
}

# A closed connection keeps its port for a minute, unless its peer connects again from the same one.
sub free_ports {
  return unless read_file('/proc/net/sockstat') =~ / tw [1-9]/;
  for my $line (split /\n/, read_file('/proc/net/tcp') . read_file('/proc/net/tcp6')) {
    my ($here, $there) = map socket_address($_), $line =~ /: (\S+) (\S+) 06 / or next;
    socket my $peer, unpack('S', $here), 1 | $NONBLOCK, 0 or next;
    connect $peer, $here if bind $peer, $there;
  }
}

sub socket_address {
  my ($host, $port) = split /:/, shift;
  my $address = pack 'L*', map hex, unpack '(a8)*', $host;
  pack length $address == 4 ? 'S n a4 x8' : 'S n x4 a16 x4', length $address == 4 ? 2 : 10, hex $port, $address;
}

# The cases

open my $cases, '<:unix', '/onyx/cases' or die;
unlink '/onyx/cases';

# Copies the next piece of the cases to a file, without ever holding much: a child starts this large.
sub lay_out {
  sysread $cases, my $length, 4 or return 0;
  my $file = create(shift);
  for (my $left = unpack 'N', $length; $left; ) {
    $left -= sysread($cases, my $part, $left < $PART ? $left : $PART) || die;
    write_all($file, $part);
  }
  1;
}

sub start_server {
  socketpair $to_server, my $its_end, 1, 1, 0 or die;
  fcntl $its_end, $F_SETFD, 0;
  $spared{ $server = spawn(@command, fileno $its_end) } = 1;
  close $its_end;
  attend(1) until defined $status;
  exit 1 unless $to_server;
}

sub run_case {
  my $kills = memory_kills();
  ($status, $cpu, $peak, $written, $began) = (undef, 0, 0, 0, now());
  if ($forks) { syswrite $to_server, "\n" }
  else { $program = spawn(@command, read_file('/onyx/args') =~ /(.*?)\0/gs) }

  while (!defined $status && $written <= $allowance && (my $left = $began + $seconds - now()) > 0) {
    attend($left);
  }
  my ($has_ended, $elapsed) = (defined $status, now() - $began);
  if (my @others = others()) {
    if ($has_ended) { # A child such as `tee` gets 50 ms to pass on the last output, and 500 while it works.
      wait_while(0.05, sub { living(others()) });
      wait_while(0.45, sub { are_in_state('RD', others()) });
    } elsif ($stop_signal && kill $stop_signal => @others) {
      wait_while(0.2, sub { !defined $status });
    }
  }
  end_others();
  my $ending = $written > $allowance ? 'output_limit' : $has_ended ? 'exit' : 'timeout';
  my $lacked_memory = memory_kills() > $kills || $status && -e '/onyx/out/out-of-memory';
  ($ending, $status, int(1e6 * $elapsed), $cpu, 1024 * $peak, $lacked_memory ? 1 : 0);
}

for my $stream (0, 1) {
  pipe $readers[$stream], $writers[$stream] or die;
  fcntl $readers[$stream], $F_SETFL, $NONBLOCK;
}
%spared = map { $_ => 1 } 1, $$, living(processes());
start_server() if $forks;

for my $path (grep -f, "./$source", '/onyx/out/in-project') {
  $removable{$path} = { text => read_file($path), mode => (stat $path)[2] & 0777 };
}
$watched{"./$_"} = 1 for grep index($_, $source =~ s/[^.]*$//r) == 0, names_in('.');
$watcher = handle_for(syscall $INOTIFY_INIT, $NONBLOCK | $CLOEXEC);
watch($_) for grep -d, qw(. /tmp /onyx /dev/shm /dev/mqueue);
say_to_host(ready => '');
flush();

while (lay_out('/onyx/args') && lay_out('/onyx/stdin')) {
  free_ports();
  fcntl $_, $F_SETFL, 0 for @writers; # The last case may have left them non-blocking.
  events();
  my @outcome = run_case();
  my $is_clean = is_clean() ? 1 : 0;
  say_to_host(end => "@outcome $is_clean");
  flush();
  last unless $is_clean;
}
kill KILL => $server if $server;
