.class public abstract Lcom/example/Loop;
.super Ljava/lang/Object;
.source "Loop.java"
.field static frames:I
.method public abstract draw()V
.end method
.method public static twice(I)I
  .registers 2
  .line 700
  add-int v0, p0, p0
  .local v0, "sum":I
  .line 12
  return v0
.end method
.method public update()V
  .registers 1
  return-void
.end method
