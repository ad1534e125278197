package link

// Nowhere is the one entry of [Config.AllowDirs] for a sandbox that allows no
// folder. No path below it can exist.
const Nowhere = "/dev/null/nowhere"
