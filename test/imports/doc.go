// Package imports tests that a warm module sees what a cold one sees, whatever its imports read.
//
// IMPORTS_ENV names the environment whose Python runs the direct calls, such as "py3.8".
package imports
