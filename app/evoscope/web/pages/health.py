from fastapi import APIRouter
from fastapi.responses import JSONResponse

router = APIRouter()


@router.get("/healthz")
async def liveness() -> JSONResponse:
    return JSONResponse({"status": "ok"})
