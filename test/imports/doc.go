// Package imports tests that a warm module sees what a cold one sees, whatever its imports read.
package imports
