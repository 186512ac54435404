package check

// maxFile is the size in bytes of the largest saved list of tools.
const maxFile = 64 << 20
