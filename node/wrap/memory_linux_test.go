package wrap

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyCleanPagesAreShed(t *testing.T) {
	const smaps = `1000-2000 r-xp 00000000 fe:00 7 /opt/my tools/surety
Anonymous:             0 kB
2000-3000 r--p 00001000 fe:00 7 /opt/my tools/surety
Anonymous:            40 kB
3000-4000 rw-p 00002000 fe:00 7 /opt/my tools/surety
Anonymous:             0 kB
4000-5000 r--p 00000000 00:00 0
Anonymous:             0 kB
`
	require.Equal(t, map[uintptr]uintptr{0x1000: 0x2000}, cleanRanges(smaps, "/opt/my tools/surety"))
}
