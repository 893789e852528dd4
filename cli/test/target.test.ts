import { Command } from "commander";
import { describe, expect, it, vi } from "vitest";
import { addClientFlags } from "../src/client-flags.ts";
import { moment } from "../src/starting-point.ts";

/** Parses the flags and calls nothing. */
const flagsOf = (...args) =>
  addClientFlags(new Command())
    .argument("[stream]")
    .action(() => {})
    .exitOverride()
    .configureOutput({ writeErr() {} })
    .parse(args, { from: "user" })
    .opts();

describe("where client commands go", () => {
  it("is the local broker, whatever the AWS variables say", () => {
    vi.stubEnv("MILLRACE_ENDPOINT", undefined);
    vi.stubEnv("AWS_ENDPOINT_URL", "http://127.0.0.1:1");

    expect(flagsOf()).toEqual({ endpoint: "http://127.0.0.1:4567" });
  });

  it("is never AWS by --endpoint", () => {
    expect(() => flagsOf("--endpoint", "https://kinesis.us-east-1.amazonaws.com")).toThrow("--aws");
  });

  it("is the region of a stream's ARN, unless another is given", () => {
    const arn = "arn:aws:kinesis:eu-west-1:000000000000:stream/s";

    expect(flagsOf(arn).region).toBe("eu-west-1");
    expect(flagsOf(arn, "--region", "us-west-2").region).toBe("us-west-2");
  });
});

describe("a time on the command line", () => {
  it.each(["2027-02-31", "2027-04-31T09:00:00Z", "2027-13-01", "yesterday"])(
    "is not %s",
    (text) => {
      expect(() => moment(text)).toThrow("Write an age");
    },
  );

  it("may be on another day in UTC", () => {
    expect(moment("2028-02-29T23:00:00-05:00")).toEqual(new Date("2028-03-01T04:00:00Z"));
  });
});
