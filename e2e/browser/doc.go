// Package browser drives the console of a real sluice serve in headless
// Chromium, by keyboard. Its tests need the build tag servers.
package browser
