import Ajv07 from "ajv";
import Ajv2019 from "ajv/dist/2019";
import Ajv2020 from "ajv/dist/2020";
import addFormats from "ajv-formats";
import type { Shape } from "./json-reply";

const PROBLEMS_SHOWN = 3;

/** Throws for a schema that is not valid. `trusted` skips that check for one that has passed it before. */
export function compileShape({ $schema, ...schema }: Record<string, unknown>, trusted: boolean): Shape {
  const dialect = String($schema ?? "");
  const Ajv = /draft-0[467]/.test(dialect) ? Ajv07 : dialect.includes("2019-09") ? Ajv2019 : Ajv2020;
  const ajv = new Ajv({ strict: false, allErrors: true, logger: false, validateSchema: !trusted });
  if (schema.$async) throw new Error("$async is not JSON Schema");
  const validate = addFormats(ajv).compile(schema);
  return (value) => {
    if (validate(value)) return undefined;
    const errors = validate.errors ?? [];
    return {
      problem: ajv.errorsText(errors.slice(0, PROBLEMS_SHOWN), { dataVar: "answer" }),
      pointers: errors.map(({ instancePath }) => instancePath),
    };
  };
}
