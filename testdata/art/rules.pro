# As an app's release build has them: the optimiser is on.
-keep class shop.* { public static void main(java.lang.String[]); }
-keepclasseswithmembers class * { native <methods>; }
# It stands for a method that the framework calls, such as onDraw.
-keep class shop.Shop$Screen { void draw(int); }
-keepattributes SourceFile,LineNumberTable
-allowaccessmodification
