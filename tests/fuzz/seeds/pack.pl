# Prints the seeds that no tool makes: pack.pl art ARCH FILE... | jitdump | simpleperf | thin
use strict;
use warnings;

sub padded { my ($bytes) = @_; return $bytes . "\0" x (-length($bytes) % 8) }

# A descriptor, its entries, and the files that they list. ARCH: x86-64, arm64, ARM, x86 from 0.
sub art {
    my ($arch, @paths) = @_;
    my $pointer = $arch < 2 ? 'Q<' : 'L<';
    my $gap = $arch == 2 ? 'x4' : '';
    my $slot = 64;
    my $memory = pack "a$slot", pack "L<2 ($pointer)2 a8 L<4", 1, 0, 0, $slot, 'Android2', 0, 56, 48, 0;
    my $files = '';
    for my $number (1 .. @paths) {
        open my $file, '<:raw', $paths[$number - 1] or die "$paths[$number - 1]: $!";
        my $bytes = do { local $/; <$file> };
        my $next = $number < @paths ? $slot * ($number + 1) : 0;
        my $address = $slot * (@paths + 1) + length $files;
        $memory .= pack "a$slot", pack "($pointer)3 $gap Q<2", $next, 0, $address, length $bytes, $number;
        $files .= padded($bytes);
    }
    return chr($arch) . $memory . $files;
}

# A function is loaded with its table, and then moved.
sub jitdump {
    my $record = sub { pack('L<2 Q<', $_[0], 16 + length $_[1], 1000) . $_[1] };
    my $code = pack 'H*', '554889e54883ec10ffd7c9c3';
    my $table = pack('L<2 H*', 20, 0, '017a5200017810011b0c070890010000')
      . pack('L<2 l<2 H*', 16, 28, -48, 16, '00410e10');
    return pack('L<6 Q<2', 0x4a695444, 1, 40, 62, 0, 7, 1, 0)
      . $record->(4, pack('Q<3', length $table, 0, 0) . $table)
      . $record->(0, pack 'L<2 Q<4 Z* a16', 7, 7, 0x1000, 0x1000, 16, 1, 'first', $code)
      . $record->(1, pack 'L<2 Q<5', 7, 7, 0x2000, 0x1000, 0x2000, 16, 1);
}

# Records to follow those of a pipe: simpleperf's private ones, and its newer sections.
sub simpleperf {
    my $record = sub { pack('L< S<2', $_[0], 0, 8 + length padded($_[1])) . padded($_[1]) };
    my $field = sub { pack 'C C/a', $_[0] << 3 | 2, $_[1] };
    my $section = sub { pack('L< S<2 Q<', 80, 0, 16 + length $_[1], $_[0]) . $_[1] };
    my $symbol = $field->(4, "\x08\x01\x10\x40" . $field->(3, 'a.b.c'));
    my $file = $field->(1, '/base.apk') . "\x10\x03" . $symbol . $field->(5, "\x08\x10");
    return $record->(32769, pack 'L</a', "ffff0000 T _text\n")
      . $record->(32770, pack 'Q<3 Z*', 2, 1, 0, '/lib.so')
      . $record->(32772, $record->(32771, pack 'Q<3 Z*', 16, 16, 1, '_Z4drawv'))
      . $record->(32773, '')
      . $record->(32774, pack 'Q<3', 1, 0, 99)
      . $section->(130, $field->(1, $field->(1, '/jit') . "\x10\x04"))
      . $section->(131, 'copy')
      . $section->(132, pack 'L</a', $file);
}

# Keeps the journal and 100 records of each type from a recording of ours, which a busy machine
# fills with switches. What is left is an unfinished file.
sub thin {
    binmode STDIN;
    my $file = do { local $/; <STDIN> };
    my ($start, $size) = unpack 'x40 Q<2', $file;
    my ($kept, %counts) = substr $file, 0, $start;
    substr($kept, 48, 56) = "\0" x 56;
    for (my $at = $start; $at < $start + $size;) {
        my ($kind, $length) = unpack "x$at L< x2 S<", $file;
        $kept .= substr $file, $at, $length if $counts{$kind}++ < 100 || $kind == 68;
        $at += $length;
    }
    return $kept;
}

my %seeds = (art => \&art, jitdump => \&jitdump, simpleperf => \&simpleperf, thin => \&thin);
binmode STDOUT;
my $kind = shift;
print $seeds{$kind}->(@ARGV);
