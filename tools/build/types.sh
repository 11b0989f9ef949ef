#!/bin/sh
# Writes the library's types as one file that imports nothing.
set -eu
tsc --noEmit false --declaration --emitDeclarationOnly --rootDir . --outDir dist/types
# Some types are inferred from zod's. API Extractor takes those in only from a copy that is not an installed package.
cp -R node_modules/zod dist/types/zod
# It cannot roll up their translations or this one constant, and q2c's types use neither.
grep -v 'const .ZodRealError' node_modules/zod/v4/core/errors.d.ts >dist/types/zod/v4/core/errors.d.ts
echo "export {};" >dist/types/zod/v4/locales/index.d.ts
api-extractor run --config tools/build/api-extractor.json >/dev/null
rm -r dist/types
