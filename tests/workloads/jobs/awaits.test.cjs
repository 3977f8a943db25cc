const { get } = require("node:http");
const { test } = require("node:test");
const { setTimeout } = require("node:timers/promises");

test("fetches", () =>
	new Promise((resolve) =>
		get(`http://127.0.0.1:${process.env.PORT}`, (reply) => reply.resume().on("end", resolve)),
	));

test("naps", () => setTimeout(700));
