# loopback.pl HOST ADDRESS:PORT...: makes these ports of the container's loopback lead to HOST's.
# An index's URL, its certificate and the links that it serves then all hold as they are.
# Perl is the one language that every Debian and Ubuntu image has.
use strict;
use IO::Socket::IP;

my ($host, @addresses) = @ARGV;
$SIG{CHLD} = 'IGNORE';

sub copy {
    my ($from, $to) = @_;
    while (sysread $from, my $data, 1 << 16) { print {$to} $data or last }
    shutdown $to, 1;
}

for my $address (@addresses) {
    my $listener = IO::Socket::IP->new(LocalHost => $address, Listen => 64)
        or die "ERROR: cannot listen on $address: $@\n";
    next if fork;
    while (my $client = $listener->accept) {
        next if fork // 1;
        my $server = IO::Socket::IP->new(PeerHost => $host, PeerPort => $listener->sockport)
            or die "Cannot reach $host: $@\n";
        fork ? copy($client, $server) : copy($server, $client);
        exit;
    }
    exit;
}
