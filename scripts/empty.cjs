// Stands in for a package that is imported and never used.
module.exports = {};
