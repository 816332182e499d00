package table

// AutoProperty is Desilt's own switch on a table. False turns off all that auto does to it,
// and true overrides the properties by which the table tells other services not to compact it.
const AutoProperty = "desilt.auto"
