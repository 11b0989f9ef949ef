import * as z from "zod/mini";

// Building schemas is a good part of a short command's time, so the plain ones are built once.
export const text = z.string();
export const optionalText = z.optional(text);
export const number = z.number();
export const optionalNumber = z.optional(number);
export const flag = z.boolean();
export const optionalFlag = z.optional(flag);
export const words = z.array(text);
export const optionalWords = z.optional(words);
