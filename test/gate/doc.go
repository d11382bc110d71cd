// Package gate shows that the hook gives stock's results on an ansible-core whose private names have
// changed, and beside another release's collection.
package gate
