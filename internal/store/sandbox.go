package store

// LockSandbox is shared for as long as a sandbox is in use. One that is free has been abandoned.
const LockSandbox = lockMigrations + 0x42
