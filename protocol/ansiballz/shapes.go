package ansiballz

// knownShape reports whether id is the digest of a wrapper that the worker
// reproduces. Up to core 2.18 each wrapper has a second shape, with the block
// that ansible_python_module_rlimit_nofile adds. CONTRIBUTING.md says how to
// add a release.
func knownShape(id string) bool {
	switch id {
	case "cbfaae1c11f6567a5acb7a62", "91de087d536cbb447d5c254b", // 2.13 to 2.15
		"333bbcbb1954cf71d07dbf96", "b6d0bfc24a74c4f9ee306da1", // 2.16.0 to 2.16.4
		"fdeae1f45f7699782450714e", "987ff5e0f9414df87608349c", // 2.16.5 to 2.18
		"c62f0a176e10a94152785b00", // 2.19 and 2.20
		"193257ddd521efb54c55cfb8", // 2.21
		"cab6d823ada35bc4b6b60851", // 2.22
		"8f02e1abad9cc29e63ffe0e0": // collection.Wrap
		return true
	}
	return false
}
