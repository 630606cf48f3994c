# The first thing to run inside bubblewrap; launcher.rs says why. It loads no module, so that the
# smallest perl will do. Its input follows this text, each word ending in a NUL:
# the rights to handle, the scopes, the sockets to allow, an empty word, then the environment.
my ($CREATE_RULESET, $ADD_RULE, $RESTRICT_SELF) = (444, 445, 446);
my ($PATH_BENEATH, $O_PATH, $REFER, $RESOLVE_UNIX) = (1, 010000000, 1 << 13, 1 << 16);

sub fail { print STDERR "terminal-mcp sandbox: $_[0]: $!\n"; exit 126 }

$/ = "\0";
chomp(my ($handled, $scoped, @words) = <DATA>);
close DATA;

my $attributes = pack 'QQQ', $handled, 0, $scoped;
my $ruleset = $scoped ? syscall($CREATE_RULESET, $attributes, length $attributes, 0) : 0;
fail 'Landlock' if $ruleset < 0;

sub allow {
    my ($path, $rights) = @_;
    return unless $handled & $rights;
    sysopen(my $file, $path, $O_PATH) or fail $path;
    my $rule = pack 'Ql', $rights, fileno $file;
    syscall($ADD_RULE, $ruleset, $PATH_BENEATH, $rule, 0) == 0 or fail "Landlock on $path";
}

# Handling any right on files forbids moving one between folders, unless a rule gives that back.
allow '/', $REFER;
while (length(my $socket = shift @words)) { allow $socket, $RESOLVE_UNIX }
!$scoped or syscall($RESTRICT_SELF, $ruleset, 0) == 0 or fail 'Landlock';

%ENV = @words;
$SIG{INT} = $SIG{QUIT} = 'DEFAULT';
exec { $ARGV[0] } @ARGV or fail $ARGV[0];
__END__
