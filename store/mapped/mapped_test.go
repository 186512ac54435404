package mapped

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyPagesThatTheFileHoldsAreShed(t *testing.T) {
	const smaps = `1000-2000 r-xp 00000000 fe:00 7 /opt/my tools/surety
Anonymous:             0 kB
Swap:                  0 kB
2000-3000 r--p 00001000 fe:00 7 /opt/my tools/surety
Anonymous:            40 kB
Swap:                  0 kB
3000-4000 rw-p 00002000 fe:00 7 /opt/my tools/surety
Anonymous:             0 kB
Swap:                  0 kB
4000-5000 r--p 00000000 00:00 0
Anonymous:             0 kB
Swap:                  0 kB
5000-6000 rw-s 00000000 fe:00 8     /data/000001.sst
Anonymous:             0 kB
Swap:                  0 kB
6000-7000 rw-s 00000000 fe:00 9     /data/000002.sst
Anonymous:             0 kB
Swap:                  0 kB
7000-8000 r--p 00003000 fe:00 7 /opt/my tools/surety
Anonymous:             0 kB
Swap:                 40 kB
`
	require.Equal(t, map[uintptr]uintptr{0x1000: 0x2000, 0x5000: 0x6000},
		unchanged(smaps, map[string]bool{"/opt/my tools/surety": true, "/data/000001.sst": true}))
}
