// Preload (node --require) that keeps a server on loopback. Several of the
// programs under test listen on every interface and have no option against it.
const { Server } = require("node:net");

// Giving listen() a host would make it asynchronous, and the conformance suite
// reads its port at once. Node keeps _listen2 for wrappers such as this one.
const bind = Server.prototype._listen2;
if (typeof bind !== "function") {
  throw new Error("this version of Node cannot be kept on loopback");
}

Server.prototype._listen2 = function (address, port, family, ...rest) {
  const isTCP = family === 4 || family === 6;
  return bind.call(this, isTCP ? "127.0.0.1" : address, port, isTCP ? 4 : family, ...rest);
};
