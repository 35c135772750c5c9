"""AWS's errors, in the protocol and the words of the service that was asked."""

import re

from clouds.messages import Request, Response

_REQUEST_ID = "5e3a7c90-1b2d-4f6a-8c47-d09e1f2a3b4c"


def throttled(request: Request) -> Response:
    match _protocol(request):
        case "ec2":
            return _error("ec2", 503, "RequestLimitExceeded", "Request limit exceeded.")
        case "s3":
            return _error("s3", 503, "SlowDown", "Please reduce your request rate.")
        case "query":
            return _error("query", 400, "Throttling", "Rate exceeded")
        case "json":
            return _error("json", 400, "ThrottlingException", "Rate exceeded")
    return _error("json", 429, "TooManyRequestsException", "Too Many Requests")


def unavailable(request: Request) -> Response:
    protocol = _protocol(request)
    if protocol == "ec2":
        message = "The service is unavailable. Please try again shortly."
        return _error(protocol, 503, "Unavailable", message)
    return _error(protocol, 503, "ServiceUnavailable", "Service is unable to handle request.")


def no_such_entity(message: str) -> Response:
    return _error("query", 404, "NoSuchEntity", message)


def _protocol(request: Request) -> str:
    scope = re.search(r"/([^/]+)/aws4_request", request.headers.get("Authorization", ""))
    service = scope[1] if scope else ""
    if service in ("ec2", "s3"):
        return service
    if "X-Amz-Target" in request.headers:
        return "json"
    return "query" if request.action or service in ("cloudfront", "route53") else "rest"


def _error(protocol: str, status: int, code: str, message: str) -> Response:
    if protocol in ("json", "rest"):
        headers = {"X-Amzn-ErrorType": code, "X-Amzn-RequestId": _REQUEST_ID}
        return Response(status, {"__type": code, "message": message}, headers)
    error = f"<Error><Code>{code}</Code><Message>{message}</Message></Error>"
    bodies = {
        "ec2": f"<Response><Errors>{error}</Errors><RequestID>{_REQUEST_ID}</RequestID></Response>",
        "query": f"<ErrorResponse>{error}<RequestId>{_REQUEST_ID}</RequestId></ErrorResponse>",
        "s3": error,
    }
    return Response(status, bodies[protocol], {"Content-Type": "text/xml"})
