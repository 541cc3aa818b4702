# Starts commands inside a sandbox that lasts, and passes on their input, their output and how they end.
# processes/runner.ts is the other side. Only Perl's core is needed, with no module.
#
# Both stdin and stdout carry frames: a letter, a command's number, a length, and that many bytes.
#   In:  S start, I input, E end of input, K signal
#   Out: R ready, O output, X exit status, G all of a command's processes are gone, Q no process is left at all
#
# The arguments are Linux's numbers for two system calls, or 0 where they are not to be made.
my ($PRCTL, $PRLIMIT) = map { 0 + $_ } @ARGV;
my ($SET_DUMPABLE, $SET_CHILD_SUBREAPER, $RLIMIT_NPROC, $WNOHANG) = (4, 36, 6, 1);
my ($HEADER, $HEADER_BYTES) = ("aNN", 9);

# By number: `output`, `status` and `input` are pipes, `unsent` is input that waits, and `group` the process group.
my %commands;
my $isQuiet = 1;

# An orphan then becomes our child, so that nothing can leave by making itself a daemon.
sub adoptOrphans { syscall $PRCTL, $SET_CHILD_SUBREAPER, 1, 0, 0, 0 if $PRCTL }

sub report {
  my ($kind, $number, $body) = @_;
  my $frame = pack($HEADER, $kind, $number, length $body) . $body;
  while (length $frame) { substr $frame, 0, syswrite(STDOUT, $frame) // leave(), "" }
}

sub leave {
  kill "-KILL", $_->{group} for grep { $_->{group} } values %commands;
  exit;
}

sub becomeCommand {
  my ($input, $output, $folder, $count, @rest) = @_;
  my @argv = splice @rest, 0, $count;
  %ENV = map { split /=/, $_, 2 } @rest;
  $SIG{$_} = "DEFAULT" for qw(PIPE TERM);
  setpgrp 0, 0;
  open STDIN, "<&", $input;
  open STDOUT, ">&", $output;
  open STDERR, ">&", $output;
  chdir $folder and exec { $argv[0] } @argv;
  print STDERR "Cannot start the command in $folder: $!\n";
  exit 127;
}

# Each command has a keeper as its parent. The keeper lives as long as any process that the command has started.
sub keep {
  my ($number, $status, @command) = @_;
  close $_ for grep { $_ } map { @$_{qw(output status input)} } values %commands;
  %commands = ();
  $0 = "command-$number";
  adoptOrphans();
  my $child = fork // exit;
  becomeCommand(@command) if $child == 0;
  close $_ for @command[0, 1];
  setpgrp $child, $child;
  syswrite $status, pack "aN", "P", $child;
  while ((my $ended = wait) > 0) { syswrite $status, pack "aN", "X", $? if $ended == $child }
  # Without Linux's adoption, the process group is all that there is to go by.
  sleep 1 while !$PRCTL && kill 0, -$child;
  exit;
}

sub start {
  my ($number, $body) = @_;
  my ($takesInput, @launch) = split /\0/, $body, -1;
  my $command = $commands{$number} = { unsent => "" };
  pipe my $input, $command->{input};
  pipe $command->{output}, my $output;
  pipe $command->{status}, my $status;
  # A pipe would make programs such as ripgrep search their input instead of the folder.
  unless ($takesInput) { delete $command->{input}; open $input, "<", "/dev/null" }
  $isQuiet = 0;
  my $keeper = $command->{keeper} = fork;
  return syswrite $output, "Cannot start the command: $!\n" unless defined $keeper;
  keep($number, $status, $input, $output, @launch) if $keeper == 0;
}

sub obey {
  my ($kind, $number, $body) = @_;
  return start($number, $body) if $kind eq "S";
  my $command = $commands{$number} or return;
  if ($kind eq "I") { $command->{unsent} .= $body }
  elsif ($kind eq "E") { $command->{isInputOver} = 1 }
  elsif ($command->{group}) { kill "-$body", $command->{group} }
  else { $command->{signal} = $body }
}

sub passOutput {
  my ($number, $command) = @_;
  my $chunk;
  return report("O", $number, $chunk) if sysread $command->{output}, $chunk, 1 << 20;
  delete $command->{output};
}

# What a command printed before it ended is passed on first. One read empties a pipe.
sub drainOutput {
  my ($number, $command) = @_;
  passOutput($number, $command) if $command->{output} && select my $ready = bits($command->{output}), undef, undef, 0;
}

sub passStatus {
  my ($number, $command) = @_;
  my $news;
  my ($kind, $value) = sysread($command->{status}, $news, 5) ? unpack("aN", $news) : ("G", 0);
  if ($kind eq "P") {
    $command->{group} = $value;
    return $command->{signal} && kill "-$command->{signal}", $value;
  }
  drainOutput($number, $command);
  report($kind, $number, $kind eq "X" ? $value : "");
  return if $kind eq "X";
  delete $commands{$number};
  waitpid $command->{keeper}, 0 if $command->{keeper};
}

sub passInput {
  my ($command) = @_;
  # A pipe that is ready takes this much without making us wait.
  my $written = syswrite $command->{input}, $command->{unsent}, 512;
  defined $written ? substr $command->{unsent}, 0, $written, "" : delete $command->{input};
}

sub bits { my $bits = ""; vec($bits, fileno $_, 1) = 1 for grep { $_ } @_; $bits }

# Whatever started nanobot may have left it a descriptor, which commands are not to inherit.
if (opendir my $descriptors, "/dev/fd") { open my $inherited, "<&=", $_ for grep { $_ > 2 } readdir $descriptors }
# When memory runs out, Linux is to end a command and not nanobot.
if (open my $score, ">", "/proc/self/oom_score_adj") { print $score 1000 }
# A last wall against a fork bomb. It counts threads too, and lies far above the limit that nanobot watches.
syscall $PRLIMIT, 0, $RLIMIT_NPROC, my $limit = pack("QQ", 8192, 8192), 0 if $PRLIMIT;
# Commands can then neither trace this process nor open its pipes.
syscall $PRCTL, $SET_DUMPABLE, 0, 0, 0, 0 if $PRCTL;
adoptOrphans();
$0 = "nanobot-runner";
$SIG{PIPE} = "IGNORE";
$SIG{TERM} = \&leave;
binmode $_ for STDIN, STDOUT;
report("R", 0, "");

my $received = "";
while (1) {
  delete $_->{input} for grep { $_->{isInputOver} && $_->{unsent} eq "" } values %commands;
  my $readable = bits(\*STDIN, map { @$_{qw(output status)} } values %commands);
  my $writable = bits(map { $_->{input} } grep { $_->{unsent} ne "" } values %commands);
  # The timeout is for collecting children that have ended.
  next if select($readable, $writable, undef, $isQuiet ? undef : 1) < 0;
  for my $number (keys %commands) {
    my $command = $commands{$number};
    passInput($command) if $command->{input} && vec $writable, fileno $command->{input}, 1;
    passOutput($number, $command) if $command->{output} && vec $readable, fileno $command->{output}, 1;
    passStatus($number, $command) if vec $readable, fileno $command->{status}, 1;
  }
  if (vec $readable, fileno STDIN, 1) {
    sysread STDIN, $received, 1 << 16, length $received or leave();
    while (length $received >= $HEADER_BYTES) {
      my ($kind, $number, $length) = unpack $HEADER, $received;
      last if length $received < $HEADER_BYTES + $length;
      obey($kind, $number, substr substr($received, 0, $HEADER_BYTES + $length, ""), $HEADER_BYTES);
    }
  }
  my $ended;
  do { $ended = waitpid -1, $WNOHANG } while $ended > 0;
  report("Q", 0, ""), $isQuiet = 1 if $ended < 0 && !%commands && !$isQuiet;
}
