# Moves into the network of another process, and runs a program there. This is how two bubblewraps share a loopback.
# The arguments are Linux's number for setns, that process's id, and the program.
my ($SETNS, $pid, @program) = @ARGV;
my $NS_GET_USERNS = 0xb701;

open my $network, "<", "/proc/$pid/ns/net" or die "Cannot find the sandbox's network: $!\n";
my $users = ioctl $network, $NS_GET_USERNS, 0;
# Only a member of the user namespace that owns the network may enter it. This fails for one who is a member already.
syscall 0 + $SETNS, 0 + $users, 0 if $users;
syscall(0 + $SETNS, fileno $network, 0) == 0 or die "Cannot join the sandbox's network: $!\n";
exec { $program[0] } @program or die "Cannot start $program[0]: $!\n";
