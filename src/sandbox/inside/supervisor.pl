# Runs a command, and decides the system calls that it uses to change files. supervisor.ts says why, and gives the
# arguments: settings written as KIND=VALUE, then "--", then the command. Only Perl's core is needed, with no module.
#
# The kernel stops the command at each such call and tells us. The command could change a path in its memory after we
# have checked it, so we never check and then let its call go on. Either we make the call ourselves, on a descriptor
# that we have checked, or we leave it to the kernel, where Landlock refuses any write to a guarded folder.
delete $ENV{PERL_BADLANG};

my (%NUMBER, %NAME, %FLAG, %writable, %readOnly, %pinned, %guarded, @unguarded, $filter);
while ((my $setting = shift) ne "--") {
  my ($kind, $value) = split /=/, $setting, 2;
  if ($kind eq "calls") { %NUMBER = split /,/, $value; %NAME = reverse %NUMBER }
  elsif ($kind eq "flags") { %FLAG = split /,/, $value }
  elsif ($kind eq "filter") { $filter = pack "(SCCL)*", split /,/, $value }
  elsif ($kind eq "writable") { $writable{$value} = 1 }
  elsif ($kind eq "closed") { $writable{$value} = 0 }
  elsif ($kind eq "readOnly") { $readOnly{lc $value} = 1 }
  elsif ($kind eq "pinned") { $pinned{lc $value} = 1 }
  elsif ($kind eq "guarded") { $guarded{$value} = 1 }
  elsif ($kind eq "unguarded") { push @unguarded, $value }
}

my ($EPERM, $ENOENT, $EEXIST, $EROFS, $ENAMETOOLONG, $ELOOP, $E2BIG) = (1, 2, 17, 30, 36, 40, 7);
my ($O_CREAT, $O_EXCL, $O_CLOEXEC, $O_PATH) = (0100, 0200, 02000000, 010000000);
my ($O_DIRECTORY, $O_NOFOLLOW) = map { 0 + $FLAG{$_} } qw(O_DIRECTORY O_NOFOLLOW);
my ($AT_FDCWD, $AT_SYMLINK_NOFOLLOW, $AT_REMOVEDIR, $AT_SYMLINK_FOLLOW, $AT_EMPTY_PATH) = (-100, 0x100, 0x200, 0x400, 0x1000);
my ($RECEIVE, $SEND, $ADD_DESCRIPTOR) = (0xc0502100, 0xc0182101, 0x40182103);

# The listener for the command's calls; and for the current call, its id, its thread and the descriptors that we opened.
my ($listener, $id, $pid, @opened);

# Makes a system call, and dies with the error number if it fails. Perl passes a string as a pointer.
sub call {
  my $name = shift;
  my $result = syscall 0 + $NUMBER{$name}, @_;
  $result < 0 ? fail(0 + $!) : $result;
}
sub fail { die [@_] }
sub text { "$_[0]" }

# --- Reading the command's call ---

sub signed { unpack "l", pack "L", $_[0] & 0xffffffff }

sub keepOpen { push @opened, $_[0]; $_[0] }

# A null pointer is passed on as a null pointer.
sub readBytes {
  my ($address, $length) = @_;
  return 0 unless $address && $length;
  my $memory = keepOpen eval { call "openat", $AT_FDCWD, "/proc/$pid/mem", $O_CLOEXEC, 0 } // die "unreadable\n";
  my $bytes = "\0" x $length;
  call "pread64", $memory, $bytes, $length, $address;
  $bytes;
}

sub readString { readBytes($_[0], 4096) =~ /^([^\0]*)\0/ ? "$1" : fail($ENAMETOOLONG) }

sub takeUmask {
  my $status = "\0" x 256;
  call "pread64", keepOpen(call "openat", $AT_FDCWD, "/proc/$pid/status", $O_CLOEXEC, 0), $status, 256, 0;
  umask oct $1 if $status =~ /^Umask:\s*(\d+)/m;
}

# Rewrites one of the command's paths so that it leads to the same place from this process.
sub ourPath {
  my ($folder, $path) = (signed($_[0]), $_[1]);
  fail($ENOENT) if $path eq "";
  return ($folder == $AT_FDCWD ? "/proc/$pid/cwd" : "/proc/$pid/fd/$folder") . "/$path" if $path !~ m{^/};
  $path =~ s{^/dev/std(in|out|err)$}{"/dev/fd/" . {in => 0, out => 1, err => 2}->{$1}}e;
  $path =~ s{^/dev/fd/}{/proc/self/fd/};
  $path =~ s{^/proc/(thread-)?self/}{/proc/$pid/};
  $path;
}

sub pathAt { ourPath($_[0], readString($_[1])) }

# Opens what a path leads to, so that it cannot be swapped. Returns a path that keeps leading there, and the real path.
sub hold {
  my ($path, $flags) = @_;
  my $held = "/proc/self/fd/" . keepOpen call "openat", $AT_FDCWD, text($path), $O_PATH | $O_CLOEXEC | $flags, 0;
  ($held, readlink($held) // fail($EPERM));
}

# The same for an entry of a folder, which need not exist and is not followed.
sub holdEntry {
  my ($folder, $name, $slash) = $_[0] =~ m{^(.*/)([^/]+)(/*)\z}s or fail($EPERM);
  my ($held, $real) = hold($folder, $O_DIRECTORY);
  ("$held/$name$slash", ($real eq "/" ? "" : $real) . "/$name");
}

# The same for the file that a call names by a descriptor, a path or both.
sub holdFile {
  my ($folder, $address, $flags) = @_;
  my $path = $address ? readString($address) : "";
  return hold(ourPath($folder, $path), $flags & $AT_SYMLINK_NOFOLLOW ? $O_NOFOLLOW : 0)
    if $path ne "" || ($address && !($flags & $AT_EMPTY_PATH));
  hold(signed($folder) == $AT_FDCWD ? "/proc/$pid/cwd" : "/proc/$pid/fd/" . signed($folder), 0);
}

# --- The rules ---

# The table's value for a path, or else for the nearest folder above it that has one.
sub nearest {
  my ($table, $path) = @_;
  until (exists $table->{$path}) { $path =~ s{/[^/]*\z}{} or return $table->{"/"} }
  $table->{$path};
}

sub isReadOnly { nearest(\%readOnly, lc $_[0]) }

# Leaves the call to the kernel, unless one of the paths is in a guarded folder.
sub takeIfGuarded { grep { nearest(\%guarded, $_) } @_ or die "kernel\n" }

# For a call that makes, moves or removes these entries.
sub checkEntries {
  takeIfGuarded(@_);
  fail($EROFS) if grep { isReadOnly($_) || $pinned{lc $_} } @_;
}

# Landlock does not cover a file's mode, owner, times and attributes, so these calls are never left to the kernel.
sub changeFile {
  my ($held, $real) = holdFile(@_);
  fail($EROFS) if isReadOnly($real);
  # A pipe or a file in memory is in no folder.
  fail($EPERM) unless nearest(\%writable, $real) || $real !~ m{^/} || $real =~ m{^/memfd:[^/]* \(deleted\)\z};
  text($held);
}

# --- The calls. Each takes the command's arguments, and returns only if it has succeeded. ---

sub openFile {
  my ($path, $flags, $mode) = (pathAt($_[0], $_[1]), $_[2] & 0xffffffff, $_[3]);
  die "kernel\n" if $flags & $O_PATH;
  my $isExclusive = $flags & $O_CREAT && $flags & $O_EXCL;
  my $follows = !$isExclusive && !($flags & $O_NOFOLLOW);
  my ($held, $real) = eval { hold($path, $follows ? 0 : $O_NOFOLLOW) };
  if (defined $real) {
    takeIfGuarded($real);
    fail($EEXIST) if $isExclusive;
    fail($EROFS) if isReadOnly($real);
    $flags &= ~($O_NOFOLLOW | $O_CREAT);
  } else {
    # Opening a link to nothing creates the file that it names.
    for (my $links = 0; ; $links++) {
      ($held, $real) = holdEntry($path);
      my $target = $follows ? readlink $held : undef;
      last unless defined $target;
      fail($ELOOP) if $links == 40;
      $path = $target =~ m{^/} ? $target : ($held =~ s{[^/]+\z}{}r) . $target;
    }
    checkEntries($real);
    $flags |= $O_NOFOLLOW;
  }
  takeUmask();
  my $open = sub {
    my $file = keepOpen call "openat", $AT_FDCWD, text($held), $flags, $mode;
    call "ioctl", $listener, $ADD_DESCRIPTOR, my $request = pack "QLLLL", $id, 0, $file, 0, $flags & $O_CLOEXEC;
  };
  return $open->() unless -p $held;
  # Opening a named pipe waits for its reader, and we must go on answering the other calls meanwhile.
  die "answered\n" if fork // fail(0 + $!);
  answer($open);
  exit;
}

sub makeFolder {
  my ($held, $real) = holdEntry(pathAt($_[0], $_[1]));
  takeIfGuarded($real);
  fail(-e $held ? $EEXIST : $EROFS) if isReadOnly($real);
  takeUmask();
  call "mkdirat", $AT_FDCWD, $held, $_[2];
}

sub entry {
  my ($held, $real) = holdEntry(pathAt(@_));
  checkEntries($real);
  ($AT_FDCWD, $held);
}

sub move {
  my ($from, $realFrom) = holdEntry(pathAt($_[0], $_[1]));
  my ($to, $realTo) = holdEntry(pathAt($_[2], $_[3]));
  checkEntries($realFrom, $realTo);
  call "renameat2", $AT_FDCWD, $from, $AT_FDCWD, $to, $_[4];
}

sub hardLink {
  my $flags = ($_[4] & $AT_EMPTY_PATH) | ($_[4] & $AT_SYMLINK_FOLLOW ? 0 : $AT_SYMLINK_NOFOLLOW);
  my ($from, $realFrom) = holdFile($_[0], $_[1], $flags);
  my ($to, $realTo) = holdEntry(pathAt($_[2], $_[3]));
  checkEntries($realFrom, $realTo);
  call "linkat", $AT_FDCWD, $from, $AT_FDCWD, $to, $AT_SYMLINK_FOLLOW;
}

my %WRITES = (
  openat => \&openFile,
  open => sub { openFile($AT_FDCWD, @_) },
  creat => sub { openFile($AT_FDCWD, $_[0], 01101, $_[1]) },
  mkdirat => \&makeFolder,
  mkdir => sub { makeFolder($AT_FDCWD, @_) },
  mknodat => sub { takeUmask(); call "mknodat", entry($_[0], $_[1]), $_[2], $_[3] },
  mknod => sub { takeUmask(); call "mknodat", entry($AT_FDCWD, $_[0]), $_[1], $_[2] },
  unlinkat => sub { call "unlinkat", entry($_[0], $_[1]), $_[2] },
  unlink => sub { call "unlinkat", entry($AT_FDCWD, $_[0]), 0 },
  rmdir => sub { call "unlinkat", entry($AT_FDCWD, $_[0]), $AT_REMOVEDIR },
  symlinkat => sub { call "symlinkat", readString($_[0]), entry($_[1], $_[2]) },
  symlink => sub { call "symlinkat", readString($_[0]), entry($AT_FDCWD, $_[1]) },
  renameat2 => \&move,
  renameat => sub { move(@_[0 .. 3], 0) },
  rename => sub { move($AT_FDCWD, $_[0], $AT_FDCWD, $_[1], 0) },
  linkat => \&hardLink,
  link => sub { hardLink($AT_FDCWD, $_[0], $AT_FDCWD, $_[1], 0) },
);

# The three ways in which the older calls name their file.
sub byPath { changeFile($AT_FDCWD, $_[0], 0) }
sub byLink { changeFile($AT_FDCWD, $_[0], $AT_SYMLINK_NOFOLLOW) }
sub byDescriptor { changeFile($_[0], 0, 0) }

sub setMode { call "fchmodat", $AT_FDCWD, @_ }
sub setOwner { call "fchownat", $AT_FDCWD, @_, 0 }
sub setAttribute {
  my ($file, $name, $value, $size, $flags) = @_;
  fail($E2BIG) if $size > 65536;
  call "setxattr", $file, readString($name), readBytes($value, $size), $size, $flags;
}
sub removeAttribute { call "removexattr", $_[0], readString($_[1]) }

my %CHANGES = (
  chmod => sub { setMode(byPath(@_), $_[1]) },
  fchmod => sub { setMode(byDescriptor(@_), $_[1]) },
  fchmodat => sub { setMode(changeFile($_[0], $_[1], 0), $_[2]) },
  fchmodat2 => sub { setMode(changeFile($_[0], $_[1], $_[3]), $_[2]) },
  chown => sub { setOwner(byPath(@_), $_[1], $_[2]) },
  lchown => sub { setOwner(byLink(@_), $_[1], $_[2]) },
  fchown => sub { setOwner(byDescriptor(@_), $_[1], $_[2]) },
  fchownat => sub { setOwner(changeFile($_[0], $_[1], $_[4]), $_[2], $_[3]) },
  utime => sub { call "utime", byPath(@_), readBytes($_[1], 16) },
  utimes => sub { call "utimes", byPath(@_), readBytes($_[1], 32) },
  futimesat => sub { call "utimes", changeFile($_[0], $_[1], 0), readBytes($_[2], 32) },
  utimensat => sub { call "utimensat", $AT_FDCWD, changeFile($_[0], $_[1], $_[3]), readBytes($_[2], 32), 0 },
  setxattr => sub { setAttribute(byPath(@_), @_[1 .. 4]) },
  lsetxattr => sub { setAttribute(byLink(@_), @_[1 .. 4]) },
  fsetxattr => sub { setAttribute(byDescriptor(@_), @_[1 .. 4]) },
  removexattr => sub { removeAttribute(byPath(@_), $_[1]) },
  lremovexattr => sub { removeAttribute(byLink(@_), $_[1]) },
  fremovexattr => sub { removeAttribute(byDescriptor(@_), $_[1]) },
  # Landlock covers this one only from Linux 6.2.
  truncate => sub { call "truncate", byPath(@_), $_[1] },
);

# Runs the handler of the current call, and gives the command its result.
sub answer {
  my $result = eval { $_[0]->() };
  my $isAnswered = $@ eq "answered\n";
  my $error = ref $@ ? $@->[0] : defined $result ? 0 : $EPERM;
  my @reply = $@ eq "kernel\n" ? (0, 0, 1) : ($result // 0, -$error, 0);
  # First, since a program cannot be run while we have it open for writing.
  syscall 0 + $NUMBER{close}, $_ for splice @opened;
  return if $isAnswered;
  # This fails if the command has been killed meanwhile.
  syscall 0 + $NUMBER{ioctl}, $listener, $SEND, my $reply = pack "QqlL", $id, @reply;
}

sub serveOneCall {
  my $notice = "\0" x 80;
  return if syscall(0 + $NUMBER{ioctl}, $listener, $RECEIVE, $notice) < 0;
  ($id, $pid, my $number, my @arguments) = unpack "QLx4lx12Q6", $notice;
  my $name = $NAME{$number};
  answer(sub {
    return $CHANGES{$name}->(@arguments) if $CHANGES{$name};
    # Some programs, such as ssh-agent, close their memory to us. They can still write outside the guarded folders.
    eval { $WRITES{$name}->(@arguments) } // die $@ eq "unreadable\n" ? "kernel\n" : $@;
  });
}

# --- Starting the command ---

# A Landlock layer under which the command itself can write only in the unguarded folders.
sub closeGuardedFolders {
  my $version = call "landlock_create_ruleset", 0, 0, 1;
  # Writing, removing, and making a folder, a file, a pipe or a link. Later versions add moving and truncating.
  my $rights = 0x15b2 | ($version >= 2 ? 0x2000 : 0) | ($version >= 3 ? 0x4000 : 0);
  my $layer = call "landlock_create_ruleset", my $handled = pack("Q", $rights), 8, 0;
  for my $path (@unguarded) {
    my $place = call "openat", $AT_FDCWD, text($path), $O_PATH | $O_CLOEXEC, 0;
    call "landlock_add_rule", $layer, 1, my $rule = pack("Ql", -d $path ? $rights : $rights & 0x4002, $place), 0;
  }
  call "landlock_restrict_self", $layer, 0;
}

sub listenToOwnCalls {
  my $program = pack "Sx6P", length($filter) / 8, $filter;
  # From Linux 5.19, a signal does not interrupt a call that we are making for the command.
  my ($newListener, $waitKillable) = (8, 32);
  eval { call "seccomp", 1, $newListener | $waitKillable, $program } // call "seccomp", 1, $newListener, $program;
}

sub cannotConfine { $! = $@->[0] if ref $@; print STDERR "Cannot confine the command: $!\n"; exit 125 }

# No new privileges. Orphans become our children, since many systems let only an ancestor read a process's memory.
eval { call "prctl", 38, 1, 0, 0, 0; call "prctl", 36, 1, 0, 0, 0; 1 } or cannotConfine();
pipe my $fromChild, my $toParent or cannotConfine();
# A fork that shares our descriptors until it runs the command. That is how we get the listener.
my $child = eval { call "clone", 0x400 | 17, 0, 0, 0, 0 } // cannotConfine();
if ($child == 0) {
  my $made = eval {
    # Even with nothing to guard, a layer of its own keeps the command from tracing us.
    closeGuardedFolders();
    listenToOwnCalls();
  };
  syswrite $toParent, pack "l", $made // -$@->[0];
  defined $made and exec { $ARGV[0] } @ARGV;
  call "exit_group", 127;
}
sysread $fromChild, $listener, 4;
$listener = unpack "l", $listener;
if ($listener < 0) { $@ = [-$listener]; cannotConfine() }

$0 = "nanobot-supervisor";
$SIG{$_} = "IGNORE" for qw(HUP INT PIPE TERM);
my $ended = eval { call "pidfd_open", $child, 0 } // cannotConfine();
my $status;
until (defined $status) {
  my $waiting = pack "(lss)*", $listener, 1, 0, $ended, 1, 0;
  # The timeout is for collecting orphans that have ended.
  syscall 0 + $NUMBER{ppoll}, $waiting, 2, my $timeout = pack("qq", 0, 100_000_000), 0, 0;
  serveOneCall() if (unpack "lss", $waiting)[2] & 1;
  while ((my $process = waitpid -1, 1) > 0) { $status = $? if $process == $child }
}

# End as the command did.
$SIG{$_} = "DEFAULT" for qw(HUP INT PIPE TERM);
kill $status & 127, $$ if $status & 127;
exit $status >> 8;
