"""Our runtime client for Python. It needs only the standard library."""

import decimal
import http.client
import importlib
import json
import logging
import os
import re
import sys
import time
import traceback

connection = http.client.HTTPConnection(os.environ["AWS_LAMBDA_RUNTIME_API"])

AWS_HOST = re.compile(r"(^|\.)(amazonaws\.(com|com\.cn|eu)|aws|amazonwebservices\.com\.cn)\.?$")


class Context:
    identity = None
    client_context = None

    def __init__(self, headers):
        self.function_name = os.environ["AWS_LAMBDA_FUNCTION_NAME"]
        self.function_version = os.environ["AWS_LAMBDA_FUNCTION_VERSION"]
        self.memory_limit_in_mb = os.environ["AWS_LAMBDA_FUNCTION_MEMORY_SIZE"]
        self.log_group_name = os.environ["AWS_LAMBDA_LOG_GROUP_NAME"]
        self.log_stream_name = os.environ["AWS_LAMBDA_LOG_STREAM_NAME"]
        self.invoked_function_arn = headers["Lambda-Runtime-Invoked-Function-Arn"]
        self.aws_request_id = headers["Lambda-Runtime-Aws-Request-Id"]
        self._deadline_ms = int(headers["Lambda-Runtime-Deadline-Ms"])

    def get_remaining_time_in_millis(self):
        return max(self._deadline_ms - int(time.time() * 1000), 0)


def send(path, body=None):
    method = "GET" if body is None else "POST"
    connection.request(method, f"/2018-06-01/runtime/{path}", body)
    response = connection.getresponse()
    return response.headers, response.read()


def encode(value):
    def number(item):
        # DynamoDB's numbers are Decimals, which Lambda lets a handler return.
        if isinstance(item, decimal.Decimal):
            return float(item)
        raise TypeError(f"The reply holds a {type(item).__name__}, which is not JSON")

    return json.dumps(value, default=number).encode()


def error_body(error, error_type=None):
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if frame.filename != __file__ and "importlib" not in frame.filename
    ]
    return encode(
        {
            "errorType": error_type or type(error).__name__,
            "errorMessage": str(error),
            "stackTrace": traceback.format_list(frames),
        }
    )


def fail_to_start(error, error_type=None):
    send("init/error", error_body(error, error_type))
    sys.exit(1)


def load():
    module_name, _, name = os.environ["_HANDLER"].rpartition(".")
    sys.path[0] = os.environ["LAMBDA_TASK_ROOT"]
    try:
        module = importlib.import_module(module_name)
    except SyntaxError as error:
        fail_to_start(error, "Runtime.UserCodeSyntaxError")
    except ImportError as error:
        fail_to_start(error, "Runtime.ImportModuleError")
    except Exception as error:
        fail_to_start(error)
    if not callable(getattr(module, name, None)):
        fail_to_start(LookupError(f"It has no function named {name}."), "Runtime.HandlerNotFound")
    return getattr(module, name)


def refuse_aws(event, arguments):
    """A client that passes over AWS_ENDPOINT_URL must still look up the host's name."""
    if event == "socket.getaddrinfo":
        host = arguments[0].decode() if isinstance(arguments[0], bytes) else str(arguments[0])
        if AWS_HOST.search(host.lower()):
            raise RuntimeError(f"{host} {refusal}")


def serve(handler):
    while True:
        headers, event = send("invocation/next")
        context = Context(headers)
        os.environ["_X_AMZN_TRACE_ID"] = headers["Lambda-Runtime-Trace-Id"]
        try:
            outcome, body = "response", encode(handler(json.loads(event), context))
        except Exception as error:
            outcome, body = "error", error_body(error)
        send(f"invocation/{context.aws_request_id}/{outcome}", body)


# On Lambda the root logger already has a handler, so a function need only set its level.
logging.basicConfig(stream=sys.stdout, format="[%(levelname)s] %(message)s")
refusal = os.environ.get("MILLRACE_AWS_REFUSAL")
if refusal:
    sys.addaudithook(refuse_aws)
serve(load())
