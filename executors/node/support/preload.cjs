// Loaded ahead of a TypeScript program, and so also of its workers and forked children.
require('./typescript.cjs').enable();
