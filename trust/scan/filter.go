package scan

import "math/bits"

// filter is a Bloom filter that keeps both bits of a hash in one word.
type filter [1 << 12]uint64

func (f *filter) add(hash uint64) { f[hash>>52] |= bitsOf(hash) }

func (f *filter) has(hash uint64) bool { return ^f[hash>>52]&bitsOf(hash) == 0 }

func bitsOf(hash uint64) uint64 { return 1<<(hash>>46&63) | 1<<(hash>>40&63) }

// mix hashes one more value in. Only the high bits of the result are well mixed.
func mix(hash, value uint64) uint64 {
	return (bits.RotateLeft64(hash, 23) ^ value) * 0x9e3779b97f4a7c15
}
