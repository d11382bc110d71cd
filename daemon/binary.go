package daemon

import "os"

// A binary is the file that this process was started from.
type binary struct {
	path string
	file os.FileInfo // nil if unknown
}

func ownBinary() binary {
	path, err := os.Executable()
	if err != nil {
		return binary{}
	}
	file, _ := os.Stat("/proc/self/exe")
	return binary{path, file}
}

// replaced reports whether turbod was upgraded or removed since we started.
func (b binary) replaced() bool { return b.file != nil && !isFileAt(b.path, b.file) }
