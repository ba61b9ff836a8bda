"""SM2, SM3, SM4 and the key ring. No Django."""


class VerificationError(Exception):
    """The data, or its signature, is not what was encrypted or signed."""
