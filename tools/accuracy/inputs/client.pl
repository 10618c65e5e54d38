# SPDX-License-Identifier: GPL-2.0
# Fetch a file from the guest's own nginx, over as many connections as the argument says.
use IO::Socket::INET;

for (1 .. $ARGV[0]) {
	my $server = IO::Socket::INET->new("127.0.0.1:8080") or die "cannot connect: $!";
	my $request = "GET /source.go HTTP/1.1\r\nHost: lab\r\nAccept-Encoding: gzip\r\n";
	print $server "$request\r\n" x 4, "${request}Connection: close\r\n\r\n";
	local $/;
	<$server> =~ /200 OK/ or die "no answer";
}
