# tunnel.pl PORT: passes each connection to this port of the loopback on to the host.
# tunnel.py is the host's side of this. Perl is the one language that every Debian image has.
#
# A frame is a kind, a connection's number, a length and that many bytes. The kinds are (o)pen,
# (d)ata, (c)lose, and (t)aken, whose length says how much more of the host's data has been delivered.
use strict;
use Fcntl;
use Socket;

my ($port, $mark, $count, $from_host) = ($ARGV[0], '/onyx/tunnel', 0, '');
my (%sockets, %unsent, %untold, %closing);
$SIG{PIPE} = 'IGNORE';
$| = 1;

sub tell_host { print pack('aNN', @_[0 .. 2]), $_[3] }

sub drop {
    delete $_->{$_[0]} for \%sockets, \%unsent, \%untold, \%closing;
    tell_host 'c', $_[0], 0;
}

# A session may have frozen an earlier one before it could see its input end.
if (open my $earlier, '<', $mark) {
    my $id = int <$earlier>;
    my $command;
    kill 'KILL', $id if open($command, '<', "/proc/$id/cmdline") and <$command> =~ /^onyx-tunnel/;
}
$0 = 'onyx-tunnel';
if (open my $own, '>', $mark) { print {$own} $$; close $own }

socket my $listener, PF_INET, SOCK_STREAM, 0;
setsockopt $listener, SOL_SOCKET, SO_REUSEADDR, 1;
for (my $tries = 50; !bind $listener, pack_sockaddr_in($port, INADDR_LOOPBACK); $tries--) {
    $tries or die "port $port is taken\n";
    select undef, undef, undef, 0.02;
}
listen $listener, 256;
tell_host 'o', 0, 0;

while (1) {
    my ($readable, $writable) = ('', '');
    vec($readable, fileno $_, 1) = 1 for \*STDIN, $listener, values %sockets;
    vec($writable, fileno $sockets{$_}, 1) = 1 for grep { length $unsent{$_} } keys %sockets;
    select($readable, $writable, undef, undef) > 0 or next;

    for my $number (keys %sockets) {
        my $socket = $sockets{$number};
        if (vec $writable, fileno $socket, 1) {
            my $taken = syswrite $socket, $unsent{$number};
            substr $unsent{$number}, 0, $taken, '';
            tell_host 't', $number, delete $untold{$number} if ($untold{$number} += $taken) > 1 << 16;
        }
        if (vec $readable, fileno $socket, 1) {
            my $length = sysread $socket, my $data, 1 << 14;
            $length ? tell_host('d', $number, $length, $data) : drop $number;
        }
    }
    if (vec $readable, fileno $listener, 1 and accept my $socket, $listener) {
        fcntl $socket, F_SETFL, O_NONBLOCK;
        setsockopt $socket, Socket::IPPROTO_TCP, Socket::TCP_NODELAY, 1;
        $sockets{++$count} = $socket;
        tell_host 'o', $count, 0;
    }
    if (vec $readable, 0, 1) {
        sysread STDIN, $from_host, 1 << 20, length $from_host or exit;
        while (length $from_host >= 9) {
            my ($kind, $number, $length) = unpack 'aNN', $from_host;
            last if length $from_host < 9 + $length;
            my $data = substr substr($from_host, 0, 9 + $length, ''), 9;
            $sockets{$number} or next;
            $kind eq 'c' ? ($closing{$number} = 1) : ($unsent{$number} .= $data);
        }
    }
    drop $_ for grep { !length $unsent{$_} } keys %closing;
}
